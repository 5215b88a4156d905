import { sleep } from '../../common/clock.js';
import { log } from '../../common/log.js';
import type { Reply } from '../../protocol/index.js';
import { decideFollow } from '../state/decisions.js';
import { toReply } from '../state/reply.js';
import { isClaimable } from '../state/run.js';
import type { Snapshot } from '../storage/repository.js';
import { requireRun } from '../storage/segments.js';
import { claimAbandoned } from '../worker/claim.js';
import { callHooks } from '../worker/hooks.js';
import { type Preloaded, work } from '../worker/work.js';
import type { RequestContext } from './request.js';

const FIRST_POLL_MS = 40;
const LONGEST_POLL_MS = 1000;

/** Stays with a run until it stops or time is up: works on it, waits for whoever does, or takes it over. */
export async function follow(
  request: RequestContext,
  from: Snapshot,
  runId: string,
  preloaded?: Preloaded,
): Promise<Reply> {
  const { worker, caller, send } = request;
  const { repository } = worker;
  const threadId = from.thread.id;
  const reread = (): Promise<Snapshot> => repository.withRetries(() => repository.read(threadId));
  send?.({ type: 'run', threadId, runId });

  let snapshot = from;
  let hasWorked = false;
  for (let polls = 0; ; ) {
    const follower = { runId, worker: worker.id, hasWorked, hasTimeToWork: worker.hasTimeToWork };
    const move = decideFollow(snapshot.thread.run, follower, worker.now);
    if (move === 'reply') break;
    if (move === 'work') {
      hasWorked = true;
      snapshot = (await work(worker, snapshot, { ...preloaded, send })) ?? (await reread());
    } else if (move === 'take-over') {
      snapshot = await claimAbandoned(worker, snapshot, caller);
    } else {
      const waitMs = Math.min(FIRST_POLL_MS * 1.5 ** polls++, LONGEST_POLL_MS);
      if (worker.timeLeft < waitMs) break;
      await sleep(worker.settings.clock, waitMs);
      snapshot = await reread();
    }
  }
  return finishRequest(request, snapshot, runId);
}

/** Leaves a run that has no worker to a task, or failing that to the client's next `resume`. */
export async function leaveToTask(
  request: RequestContext,
  snapshot: Snapshot,
  runId: string,
): Promise<Reply> {
  const { worker, send } = request;
  const { id: threadId, run } = snapshot.thread;
  send?.({ type: 'run', threadId, runId });
  if (run.id === runId && isClaimable(run, worker.now)) {
    if (worker.settings.tasks) await worker.watchdog.enqueue(threadId, worker.now);
    else
      log(
        'WARNING',
        '`background` is set, but this flow is not given to onFlowTasks. The run waits for a `resume`.',
      );
  }
  return finishRequest(request, snapshot, runId);
}

/** Calls the hooks that are owed, and gives the run's reply. */
export async function finishRequest(
  { worker }: RequestContext,
  snapshot: Snapshot,
  runId: string | undefined,
): Promise<Reply> {
  const { repository } = worker;
  const run = await repository.withRetries(() => requireRun(repository, snapshot.thread, runId));
  const reply = toReply(snapshot.thread, run, worker.now);
  await callHooks(worker, snapshot);
  return reply;
}
