import { sleep } from '../../common/clock.js';
import type { Reply } from '../../protocol/index.js';
import type { Thread } from '../format/thread.js';
import { replyOf } from '../state/reply.js';
import { isClaimable, takeOver, withRun } from '../state/transitions.js';
import { readThread, type Snapshot, updateThread } from '../storage/repository.js';
import { deliverNotices } from '../worker/hooks.js';
import { type HeadStart, work } from '../worker/work.js';
import type { Visit } from '../worker/worker.js';

const FIRST_POLL_MS = 40;
const LONGEST_POLL_MS = 1000;

/** Stays with a run until it stops or time is up: works on it, waits for whoever does, or takes it over. */
export async function follow(
  visit: Visit,
  from: Snapshot,
  runId: string,
  headStart?: HeadStart,
): Promise<Reply> {
  const threadId = from.thread.id;
  const reread = (): Promise<Snapshot> => visit.persist(() => readThread(visit, threadId));
  visit.send?.({ type: 'run', threadId, runId });

  let snapshot = from;
  let hasWorked = false;
  for (let polls = 0; snapshot.thread.run.id === runId && snapshot.thread.run.status === 'running'; ) {
    if (!hasWorked && isMine(visit, snapshot.thread)) {
      hasWorked = true;
      const left = await work(visit, snapshot, headStart);
      snapshot = left ?? (await reread());
      if (left) break;
    } else if (isClaimable(snapshot.thread.run, visit.now)) {
      if (hasWorked || !hasTimeToWork(visit)) break;
      snapshot = await claimAbandoned(visit, snapshot);
    } else {
      const waitMs = Math.min(FIRST_POLL_MS * 1.5 ** polls++, LONGEST_POLL_MS);
      if (visit.timeLeft < waitMs) break;
      await sleep(visit.settings.clock, waitMs);
      snapshot = await reread();
    }
  }
  return conclude(visit, snapshot, runId);
}

/** Leaves a run that has no worker to a task, or failing that to the client's next `resume`. */
export async function leaveToTask(visit: Visit, snapshot: Snapshot, runId: string): Promise<Reply> {
  const { id: threadId, run } = snapshot.thread;
  visit.send?.({ type: 'run', threadId, runId });
  if (run.id === runId && isClaimable(run, visit.now)) await visit.enqueue(threadId, visit.now);
  return conclude(visit, snapshot, runId);
}

export async function conclude(visit: Visit, snapshot: Snapshot, runId: string | undefined): Promise<Reply> {
  const reply = await visit.persist(() => replyOf(visit, snapshot.thread, runId));
  await deliverNotices(visit, snapshot);
  return reply;
}

export function isMine({ worker }: Visit, { run }: Thread): boolean {
  return run.status === 'running' && run.lease.worker === worker && !run.lease.released;
}

export function hasTimeToWork(visit: Visit): boolean {
  return visit.timeLeft > visit.time.allowedMs / 4;
}

export function claimAbandoned(visit: Visit, snapshot: Snapshot): Promise<Snapshot> {
  const { id: runId } = snapshot.thread.run;
  return updateThread(visit, snapshot, async (thread) => {
    if (thread.run.id !== runId || !isClaimable(thread.run, visit.now) || isMine(visit, thread))
      return thread;
    await prepareClaim(visit, thread);
    return withCaller(visit, takeOver(thread, visit.claim()));
  });
}

/** Someone is counting on this run already, so it must be watched from the moment that it is claimed. */
export async function prepareClaim(visit: Visit, thread: Thread): Promise<void> {
  visit.settings.prefetch?.begin(visit.uid);
  await visit.watchClaim(thread);
}

/** Work that goes on without the user sees the claims of their last call. */
export function withCaller({ caller }: Visit, thread: Thread): Thread {
  return caller ? withRun(thread, { caller }) : thread;
}
