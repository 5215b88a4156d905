import { invalidArgument } from '../../common/errors.js';
import type { Reply, RequestOf } from '../../protocol/index.js';
import { isDetachedId, runNumberOf } from '../format/ids.js';
import type { Run, Thread } from '../format/thread.js';
import { decideResume } from '../state/decisions.js';
import { Records } from '../state/records.js';
import { claimRun, closeInterrupts, denyExpired, release, retry, withCaller } from '../state/run.js';
import { runsOf, withRun } from '../state/thread.js';
import type { Repository } from '../storage/repository.js';
import { findRun, readJournal, requireRun } from '../storage/segments.js';
import { admitStart } from '../worker/budget.js';
import { prepareClaim } from '../worker/claim.js';
import type { Worker } from '../worker/worker.js';
import { applyAnswers } from './answers.js';
import { follow, leaveToTask } from './follow.js';
import type { RequestContext } from './request.js';

/** Records answers and, if the run can then go on, claims it in the same commit. It also wakes whatever else is due. */
export async function resume(
  context: RequestContext,
  request: RequestOf<'resume'>,
  { background = false } = {},
): Promise<Reply> {
  const { worker, caller } = context;
  const { repository } = worker;
  const { threadId, answers = [] } = request;
  let runId = request.runId;

  const snapshot = await repository.update(threadId, async (thread) => {
    if (runId !== undefined) await requireRun(repository, thread, runId);
    const isForCurrentRun = (runId ?? thread.run.id) === thread.run.id;
    const current = runsOf(thread)
      .filter((run) => run.call || isForCurrentRun)
      .reduce((next, run) => withRun(next, denyExpired(run, worker.now)), thread);
    const answered = await applyAnswers(context, current, answers);
    if (!isForCurrentRun && answered.run !== thread.run) {
      throw invalidArgument('invalid-answer', 'These answers belong to another run than `runId`.');
    }
    // Fixed now, so that losing a race to a new input does not turn this request on the new run.
    runId ??= await answeredRunId(repository, thread, answers);
    const claim = runId === thread.run.id && (await claimFor(worker, answered, request.retry));
    if (!claim) return answered;

    // Only a retry claims a failed run. It costs what a start does, so it counts as one.
    const admission = caller && thread.run.status === 'failed' ? await admitStart(worker) : undefined;
    await prepareClaim(worker, thread);
    const claimed = withCaller(claim(answered.run), caller);
    return { next: withRun(answered, background ? release(claimed) : claimed), budget: admission?.change };
  });
  if (background) return leaveToTask(context, snapshot, runId as string);
  return follow(context, snapshot, runId as string, { wakesOthers: true });
}

/** A repeated answer gets the reply of its own run, even after a later one began. */
async function answeredRunId(
  repository: Repository,
  thread: Thread,
  answers: { id: string }[],
): Promise<string> {
  const numbers = answers.flatMap(({ id }) => (isDetachedId(id) ? [] : runNumberOf(id)));
  const run = numbers.length > 0 ? await findRun(repository, thread, Math.max(...numbers)) : undefined;
  return (run ?? thread.run).id;
}

/** The transition that claims the run, if it can go on. */
async function claimFor(
  worker: Worker,
  thread: Thread,
  wantsRetry: boolean | undefined,
): Promise<((run: Run) => Run) | undefined> {
  const decision = decideResume(thread, { retry: wantsRetry, worker: worker.id }, worker.now);
  if (decision.type === 'stay') return undefined;
  if (decision.type === 'retry') return (run) => retry(run, worker.claim(), worker.now);
  if (decision.type === 'continue') return (run) => claimRun(run, worker.claim());
  const records = new Records(await readJournal(worker.repository, thread));
  if (!decision.keys.every((key) => records.step(key)?.late)) return undefined;
  return (run) => claimRun(closeInterrupts(run, 'superseded'), worker.claim());
}
