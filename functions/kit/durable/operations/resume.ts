import { invalidArgument } from '../../common/errors.js';
import type { Reply, RequestOf } from '../../protocol/index.js';
import { runNumberOf, type Thread } from '../format/thread.js';
import { Records } from '../state/records.js';
import { requireRun } from '../state/reply.js';
import { denyExpired, goOn, release, retry } from '../state/transitions.js';
import { updateThread } from '../storage/repository.js';
import { findRun, readJournal } from '../storage/segments.js';
import type { Visit } from '../worker/worker.js';
import { applyAnswers } from './answers.js';
import { follow, leaveToTask, prepareClaim, withCaller } from './follow.js';

export async function resume(
  visit: Visit,
  request: RequestOf<'resume'>,
  { background = false } = {},
): Promise<Reply> {
  const { threadId, answers = [] } = request;
  let runId = request.runId;

  const snapshot = await updateThread(visit, threadId, async (thread) => {
    if (runId !== undefined) await requireRun(visit, thread, runId);
    const isForCurrentRun = (runId ?? thread.run.id) === thread.run.id;
    const current = isForCurrentRun ? denyExpired(thread, visit.now) : thread;
    const answered = await applyAnswers(visit, current, answers);
    if (!isForCurrentRun && answered !== thread) {
      throw invalidArgument('invalid-answer', 'These answers belong to another run than `runId`.');
    }
    // Fixed now, so that losing a race to a new input does not turn this request on the new run.
    runId ??= await answeredRunId(visit, thread, answers);
    if (runId !== thread.run.id) return thread;

    const mayRetry =
      request.retry && thread.run.status === 'failed' && thread.run.lease.worker !== visit.worker;
    if (!mayRetry && !(await isAnswered(visit, answered)))
      return answered === thread ? thread : withCaller(visit, answered);
    await prepareClaim(visit, thread);
    const claimed = withCaller(
      visit,
      mayRetry ? retry(answered, visit.claim(), visit.now) : goOn(answered, visit.claim()),
    );
    return background ? release(claimed) : claimed;
  });
  return (background ? leaveToTask : follow)(visit, snapshot, runId as string);
}

/** A repeated answer gets the reply of its own run, even after a later one began. */
async function answeredRunId(visit: Visit, thread: Thread, answers: { id: string }[]): Promise<string> {
  if (answers.length === 0) return thread.run.id;
  const run = await findRun(visit, thread, Math.max(...answers.map(({ id }) => runNumberOf(id))));
  return (run ?? thread.run).id;
}

/** An `uncertain` interrupt needs no answer once the result of its call has come in after all. */
async function isAnswered(visit: Visit, thread: Thread): Promise<boolean> {
  const { status, interrupts } = thread.run;
  if (status !== 'interrupted' || interrupts.some(({ question }) => question.kind !== 'uncertain'))
    return false;
  if (interrupts.length === 0) return true;
  const records = new Records(await readJournal(visit, thread));
  return interrupts.every(({ key }) => records.step(key)?.late);
}
