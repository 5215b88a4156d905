import type { Caller, Thread } from '../format/thread.js';
import { beginQueued } from '../state/queue.js';
import {
  claimRun,
  denyExpired,
  isClaimable,
  isClaimedBy,
  isOver,
  takeOver,
  withCaller,
} from '../state/run.js';
import { runOf, withRun } from '../state/thread.js';
import { isDue } from '../state/waits.js';
import { readRunRecord } from '../storage/history.js';
import type { Snapshot } from '../storage/repository.js';
import type { Worker } from './worker.js';

/** Takes over a run that was abandoned, or wakes one that is due, unless another worker gets there first. */
export function claimDue(
  worker: Worker,
  snapshot: Snapshot,
  runId: string,
  caller?: Caller,
): Promise<Snapshot> {
  return worker.repository.update(snapshot, async (thread) => {
    const found = runOf(thread, runId);
    if (!found || isClaimedBy(found, worker.id)) return thread;
    const isAbandoned = isClaimable(found, worker.now);
    if (!isAbandoned && !isDue(thread, found, worker.now)) return thread;

    const run = denyExpired(found, worker.now);
    const denied = withRun(thread, run);
    // A deadline denies its interrupt even if others keep the run paused.
    if (!isAbandoned && !isDue(denied, run, worker.now)) return denied;
    await prepareClaim(worker, thread, run);
    return withRun(thread, withCaller((isAbandoned ? takeOver : claimRun)(run, worker.claim()), caller));
  });
}

/** Begins the first queued start, if the thread's run is over. */
export function claimQueued(worker: Worker, snapshot: Snapshot): Promise<Snapshot> {
  return worker.repository.update(snapshot, async (thread) => {
    if (!isOver(thread.run) || !thread.queue?.length) return thread;
    const closed = await readRunRecord(worker.repository, thread, { isClosed: true });
    await prepareClaim(worker, thread);
    return beginQueued(thread, closed, worker.claim(), worker.now);
  });
}

/**
 * Comes before the commit that claims a run which is already under way. A new run can wait for its first
 * effect to get a watchdog, as its client repeats the start. Nobody repeats this claim, so it gets one now.
 */
export async function prepareClaim(worker: Worker, thread: Thread, run = thread.run): Promise<void> {
  if (!run.call) worker.settings.prefetch?.begin(worker.uid);
  await worker.watchdog.watchClaim(thread);
}
