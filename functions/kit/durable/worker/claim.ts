import type { Caller, Thread } from '../format/thread.js';
import { isClaimable, isClaimedBy, takeOver, withCaller } from '../state/run.js';
import { withRun } from '../state/thread.js';
import type { Snapshot } from '../storage/repository.js';
import type { Worker } from './worker.js';

/** Takes over the thread's run, unless another worker gets there first. */
export function claimAbandoned(worker: Worker, snapshot: Snapshot, caller?: Caller): Promise<Snapshot> {
  const { id: runId } = snapshot.thread.run;
  return worker.repository.update(snapshot, async (thread) => {
    const { run } = thread;
    if (run.id !== runId || !isClaimable(run, worker.now) || isClaimedBy(run, worker.id)) return thread;
    await prepareClaim(worker, thread);
    return withRun(thread, withCaller(takeOver(run, worker.claim()), caller));
  });
}

/**
 * Comes before the commit that claims a run which is already under way. A new run can wait for its first
 * effect to get a watchdog, as its client repeats the start. Nobody repeats this claim, so it gets one now.
 */
export async function prepareClaim(worker: Worker, thread: Thread): Promise<void> {
  worker.settings.prefetch?.begin(worker.uid);
  await worker.watchdog.watchClaim(thread);
}
