import { invalidArgument } from '../../common/errors.js';
import { randomId } from '../../common/ids.js';
import { toJson } from '../../common/to-json.js';
import { checkWaitName } from '../../steps/waits.js';
import { MAX_MAILBOX_BYTES, withEvent } from '../state/mailbox.js';
import { isPaused, record } from '../state/run.js';
import { runOf, withRun } from '../state/thread.js';
import { doDueJobs } from '../worker/do-jobs.js';
import type { Worker } from '../worker/worker.js';

/** An event for one thread. */
export interface SendOptions {
  /** The thread's user. */
  uid: string;
  /** The thread whose mailbox gets the event. */
  threadId: string;
  /** The name that `ai.waitFor` was or will be given. */
  event: string;
  /** What the wait gives, as JSON. Default null. */
  data?: unknown;
  /** Names this delivery, so that a repeat of it is dropped. */
  key?: string;
}

/** Puts an event in its thread's mailbox. If a wait is open for it, the commit sets the task that wakes the run. */
export async function sendEvent(
  worker: Worker,
  { threadId, event: name, data, key }: SendOptions,
): Promise<{ threadId: string }> {
  checkWaitName(name);
  if (key !== undefined && (typeof key !== 'string' || key === ''))
    throw invalidArgument('invalid-request', "An event's `key` is text that is not empty.");
  const event = { id: randomId(), name, data: toJson(data, "The event's data", MAX_MAILBOX_BYTES / 2) };
  const { limits } = worker.settings;
  // Without a key its id is one, as a commit that reports failure may have gone through.
  await worker.repository.update(threadId, (thread) =>
    withEvent(thread, { ...event, at: worker.now }, key ?? event.id, limits.maxEvents),
  );
  return { threadId };
}

/** Ends a paused run's wait now, as if its time had come. For local tools. */
export async function skipWait(
  worker: Worker,
  threadId: string,
  { name, callId }: { name: string; callId?: string },
): Promise<void> {
  const snapshot = await worker.repository.update(threadId, (thread) => {
    const run = runOf(thread, callId ?? thread.run.id);
    const wait = run && isPaused(run) ? run.waits?.findLast((each) => each.name === name) : undefined;
    if (!run || !wait) return thread;
    const { now } = worker;
    const waits = run.waits?.map((each) => (each === wait ? { ...wait, until: now } : each));
    return withRun(thread, {
      ...record(run, [{ type: 'waiting', key: wait.key, until: now, at: now }]),
      waits,
    });
  });
  await doDueJobs(worker, snapshot);
}
