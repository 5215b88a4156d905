import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

let lastTurn: Promise<void> = Promise.resolve();

/** One queue for all heavy work, so however many jobs are waiting, a turn of the event loop runs one slice. */
export function nextTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => setImmediate());
  return lastTurn;
}

/**
 * Runs `work` in one turn, and hands its result over in the next. No other heavy work comes between, so jobs
 * that wait together do not all hold their results at once.
 */
export function inOwnTurn<T>(work: () => T): Promise<T> {
  const result = nextTurn()
    .then(work)
    .finally(() => setImmediate());
  lastTurn = result.then(
    () => {},
    () => {},
  );
  return result;
}

/** Await what it gives between pieces of a long job, so that other users' requests get their turns. */
export function pacer(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < SLICE_MS) return undefined;
    return nextTurn().then(() => {
      since = performance.now();
    });
  };
}
