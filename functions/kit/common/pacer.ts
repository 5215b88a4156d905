import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

let lastTurn: Promise<void> = Promise.resolve();

/** One queue for all heavy work, so however many jobs are waiting, a turn of the event loop runs one slice. */
export function nextTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => setImmediate());
  return lastTurn;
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
