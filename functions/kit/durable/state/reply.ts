import { notFound } from '../../common/errors.js';
import { withoutUndefined } from '../../common/json.js';
import type { Interrupt, Reply } from '../../protocol/index.js';
import { type OpenInterrupt, type RunSummary, runNumberOf, type Thread } from '../format/thread.js';
import { findRun } from '../storage/segments.js';
import type { Visit } from '../worker/worker.js';

/** Where the run stands: the thread's current one, unless `runId` names another. */
export async function replyOf(visit: Visit, thread: Thread, runId?: string): Promise<Reply> {
  const run = await requireRun(visit, thread, runId);
  const open =
    run === thread.run ? thread.run.interrupts.filter(({ expiresAt }) => expiresAt > visit.now) : [];
  return withoutUndefined({
    threadId: thread.id,
    runId: run.id,
    // With every interrupt expired, the run only waits for a `resume`.
    status: run.status === 'interrupted' && open.length === 0 ? 'running' : run.status,
    output: run.output,
    interrupts: open.map(toInterrupt),
    error: run.error,
    usage: run.usage,
  });
}

export async function requireRun(visit: Visit, thread: Thread, runId = thread.run.id): Promise<RunSummary> {
  const run = await findRun(visit, thread, runNumberOf(runId));
  if (run?.id !== runId) throw notFound('run-not-found', 'This thread has no such run.');
  return run;
}

export function toInterrupt({
  id,
  question,
  approver,
  tool,
  ref,
  input,
  schema,
  expiresAt,
}: OpenInterrupt): Interrupt {
  const { kind, metadata, problem } = question;
  const answerSchema = kind === 'input' ? schema : undefined;
  const expiry = new Date(expiresAt).toISOString();
  return withoutUndefined({
    id,
    kind,
    approver,
    tool,
    ref,
    input,
    metadata,
    answerSchema,
    problem,
    expiresAt: expiry,
  });
}
