import { linkAbort, untilAborted } from '../common/abort.js';
import { sleep, systemClock } from '../common/clock.js';
import { aborted } from '../common/errors.js';
import { randomId } from '../common/ids.js';
import type { Attempted, Call } from './call.js';
import { unconfirmed } from './outcome.js';
import { planCall } from './plan-call.js';
import type { Journal, ModelSlot, SettledCall } from './step-runner.js';

const slot: ModelSlot = {
  timeLeft: () => Number.POSITIVE_INFINITY,
  wait: (ms, signal) => sleep(systemClock, ms, signal),
  spend: () => {},
};

/** Outside `onCallFlow` nothing is recorded, and a question comes back to the caller. */
export const memoryJournal: Journal = {
  durable: false,
  group: (_name, body) =>
    body({
      model: (request) => request(slot),
      call,
      note: () => {},
      listen: () => undefined,
      refs: new Set(),
    }),
  call,
  track: (work) => work,
  claimThread: () => undefined,
};

async function call(call: Call): Promise<SettledCall> {
  const { state = {}, idempotencyKey = randomId() } = call.restart ?? {};
  const { editedInput, resumed } = state;
  const plan = await planCall(call, state);
  if (!plan.run) return { ...plan, idempotencyKey };

  const callerSignal = call.scope.abortSignal;
  if (callerSignal?.aborted) throw aborted(callerSignal);
  const { signal, abort, release } = linkAbort(callerSignal);
  const { timeoutSeconds } = plan.action;
  const timedOut = `it timed out after ${timeoutSeconds} s`;
  const stopTimer =
    timeoutSeconds === undefined
      ? undefined
      : systemClock.after(timeoutSeconds * 1000, () => abort(new DOMException(timedOut, 'TimeoutError')));

  const running = plan.run({ scope: { ...call.scope, abortSignal: signal }, idempotencyKey, resumed });
  const attempted = await untilAborted(running, signal).catch(
    (): Attempted => ({ doubt: callerSignal?.aborted ? 'it was aborted' : timedOut }),
  );
  stopTimer?.();
  release();

  if ('doubt' in attempted) return { outcome: { ...unconfirmed(attempted.doubt), editedInput } };
  if (attempted.outcome) return { outcome: { ...attempted.outcome, editedInput } };
  return { question: { ...attempted.question, editedInput }, idempotencyKey };
}
