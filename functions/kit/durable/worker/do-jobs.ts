import { dueJobsOf, type Job } from '../state/jobs.js';
import { isClaimedBy } from '../state/run.js';
import { runsOf } from '../state/thread.js';
import type { Snapshot } from '../storage/repository.js';
import { claimDue, claimQueued } from './claim.js';
import { deliverOutcome } from './deliver-outcome.js';
import { callHooks } from './hooks.js';
import { work } from './work.js';
import type { Worker } from './worker.js';

/**
 * Does a thread's due jobs side by side, and those that follow from them, for as long as there is time.
 * Each claims its work in a commit, so it is harmless for several workers to try. True if any was tried.
 */
export async function doDueJobs(
  worker: Worker,
  from: Snapshot,
  { except }: { except?: string } = {},
): Promise<boolean> {
  const taken = new Set([except]);

  async function doAll(snapshot: Snapshot): Promise<boolean> {
    const jobs = worker.hasTimeToWork
      ? dueJobsOf(snapshot.thread, worker.now).filter(({ runId }) => !taken.has(runId))
      : [];
    for (const { runId } of jobs) taken.add(runId);
    // Not `all`: an instance has no CPU once it has replied, so one failure must not cut the others short.
    const results = await Promise.allSettled(jobs.map((job) => doThenGoOn(snapshot, job)));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    return jobs.length > 0;
  }

  async function doThenGoOn(snapshot: Snapshot, job: Job): Promise<void> {
    const own = worker.fork();
    const left = await doJob(own, snapshot, job);
    if (!left) return;
    await callHooks(own, left);
    taken.delete(job.runId);
    // A run that is still running is another's, or has just been handed off for lack of time.
    for (const run of runsOf(left.thread)) if (run.status === 'running') taken.add(run.id);
    await doAll(left);
  }

  return doAll(from);
}

async function doJob(
  worker: Worker,
  snapshot: Snapshot,
  { type, runId }: Job,
): Promise<Snapshot | undefined> {
  if (type === 'deliver-outcome') return deliverOutcome(worker, snapshot, runId);
  const claimed = await (type === 'begin-queued'
    ? claimQueued(worker, snapshot)
    : claimDue(worker, snapshot, runId));
  const run = runsOf(claimed.thread).find((each) => isClaimedBy(each, worker.id));
  return run ? work(worker, claimed, run) : claimed;
}
