import { sleep } from '../../common/clock.js';
import { log, logException } from '../../common/log.js';
import type { Reply } from '../../protocol/index.js';
import { decideFollow } from '../state/decisions.js';
import { toReply } from '../state/reply.js';
import { isClaimable, isOver } from '../state/run.js';
import type { Snapshot } from '../storage/repository.js';
import { requireRun } from '../storage/segments.js';
import { claimDue } from '../worker/claim.js';
import { doDueJobs } from '../worker/do-jobs.js';
import { callHooks } from '../worker/hooks.js';
import { type Preloaded, work } from '../worker/work.js';
import type { Worker } from '../worker/worker.js';
import type { RequestContext } from './request.js';

const FIRST_POLL_MS = 40;
const LONGEST_POLL_MS = 1000;

/** Stays with a run until it stops or time is up. With `wakesOthers`, the thread's other due jobs are done beside it. */
export async function follow(
  request: RequestContext,
  from: Snapshot,
  runId: string,
  { preloaded, wakesOthers = false }: { preloaded?: Preloaded; wakesOthers?: boolean } = {},
): Promise<Reply> {
  const { worker, send } = request;
  const { id: threadId, run } = from.thread;
  send?.({ type: 'run', threadId, runId });
  const except = run.id === runId && !isOver(run) ? runId : undefined;
  const others = wakesOthers && tryDueJobs(worker, from, except);
  const snapshot = await stayWith(request, from, runId, preloaded).finally(() => others);
  return finishRequest(request, (await others) ? await reread(worker, threadId) : snapshot, runId);
}

/** Works on the run, waits for whoever does, or claims it. */
async function stayWith(
  { worker, caller, send }: RequestContext,
  from: Snapshot,
  runId: string,
  preloaded?: Preloaded,
): Promise<Snapshot> {
  let snapshot = from;
  let workedFence: number | undefined;
  for (let polls = 0; ; ) {
    const { id: threadId, run } = snapshot.thread;
    const follower = { runId, worker: worker.id, workedFence, hasTimeToWork: worker.hasTimeToWork };
    const move = decideFollow(snapshot.thread, follower, worker.now);
    if (move === 'reply') return snapshot;
    if (move === 'work') {
      const options = { ...(workedFence === undefined && preloaded), send };
      workedFence = run.lease.fence;
      snapshot = (await work(worker, snapshot, run, options)) ?? (await reread(worker, threadId));
    } else if (move === 'claim') {
      snapshot = await claimDue(worker, snapshot, runId, caller);
    } else {
      const waitMs = Math.min(FIRST_POLL_MS * 1.5 ** polls++, LONGEST_POLL_MS);
      if (worker.timeLeft < waitMs) return snapshot;
      await sleep(worker.settings.clock, waitMs);
      snapshot = await reread(worker, threadId);
    }
  }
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
  return replyWith(worker, snapshot, runId);
}

/** Gives the run's reply. Without tasks, it first does the jobs that would be theirs, but for taking over a run that is going on. */
export async function finishRequest(
  { worker }: RequestContext,
  snapshot: Snapshot,
  runId: string | undefined,
): Promise<Reply> {
  const { id: threadId, run } = snapshot.thread;
  const hasWorked =
    !worker.settings.tasks && (await tryDueJobs(worker, snapshot, isOver(run) ? undefined : run.id));
  return replyWith(worker, hasWorked ? await reread(worker, threadId) : snapshot, runId);
}

/** A job that fails stays due, and is no reason to keep the caller from their reply. */
function tryDueJobs(worker: Worker, snapshot: Snapshot, except: string | undefined): Promise<boolean> {
  return doDueJobs(worker, snapshot, { except }).catch((error: unknown) => {
    logException('Work that was due could not be done.', error);
    return true;
  });
}

function reread({ repository }: Worker, threadId: string): Promise<Snapshot> {
  return repository.withRetries(() => repository.read(threadId));
}

/** Calls the hooks that are owed, and gives the run's reply. */
async function replyWith(worker: Worker, snapshot: Snapshot, runId: string | undefined): Promise<Reply> {
  const { repository } = worker;
  const run = await repository.withRetries(() => requireRun(repository, snapshot.thread, runId));
  const reply = toReply(snapshot.thread, run, worker.now);
  await callHooks(worker, snapshot);
  return reply;
}
