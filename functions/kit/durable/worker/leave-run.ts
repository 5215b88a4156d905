import { RekindleError, STATUSES, statusToCode } from '../../common/errors.js';
import { randomId } from '../../common/ids.js';
import { withoutUndefined } from '../../common/json.js';
import { logException } from '../../common/log.js';
import type { RunError } from '../../protocol/index.js';
import { runNumberOf } from '../format/ids.js';
import type { Thread } from '../format/thread.js';
import type { Pass } from '../replay/pass.js';
import type { PassResult } from '../replay/run-host.js';
import { type Stop, stop } from '../state/run.js';
import { archive, withRun } from '../state/thread.js';
import { transcript } from '../state/transcript.js';
import type { Worker } from './worker.js';

/** The change to the thread that stores how a pass ended. Undefined if the run is no longer this worker's to change. */
export function leaveRun(
  worker: Worker,
  { host, records }: Pass,
  result: PassResult,
  hadFullTime: boolean,
): ((thread: Thread) => Thread) | undefined {
  const stopWith = (how: Stop) => (thread: Thread) => withRun(thread, stop(thread.run, how));
  switch (result.type) {
    case 'lease-lost':
      return undefined;
    case 'done': {
      const messages = transcript(records, true);
      return (thread) => archive(stopWith(result)(thread), messages);
    }
    case 'out-of-time':
      return stopWith({ ...result, hadFullTime });
    case 'failed':
      return stopWith({ type: 'failed', error: toRunError(result.error) });
    case 'paused': {
      const expiresAt = worker.now + worker.settings.interruptTtlMs;
      const interrupts = result.interrupts.map((raised) => ({
        ...raised,
        id: `${runNumberOf(host.runId)}-${randomId()}`,
        expiresAt,
      }));
      return stopWith({ type: 'paused', interrupts });
    }
  }
}

/** What a client is told of an error that left the flow. */
export function toRunError(error: unknown): RunError {
  if (error instanceof RekindleError) {
    const { status, reason, message, retryable, retryAfterSeconds } = error;
    return withoutUndefined({ status, reason, message, retryable, retryAfterSeconds });
  }
  // Firebase's HttpsError is also written for the client's eyes.
  const isHttpsError = error instanceof Error && 'httpErrorCode' in error && 'code' in error;
  const status = isHttpsError && STATUSES.find((each) => statusToCode(each) === error.code);
  if (status) return toRunError(new RekindleError({ status, message: error.message }));
  logException('A flow threw.', error);
  return {
    status: 'INTERNAL',
    reason: 'internal',
    message: 'The flow failed. The cause has been logged.',
    retryable: false,
  };
}
