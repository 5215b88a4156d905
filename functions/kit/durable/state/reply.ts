import { withoutUndefined } from '../../common/json.js';
import type { Interrupt, Reply } from '../../protocol/index.js';
import type { OpenInterrupt, RunSummary, Thread } from '../format/thread.js';
import { decideStatus } from './decisions.js';

/** Where `run`, the thread's current one or an earlier one, stands. */
export function toReply(thread: Thread, run: RunSummary, now: number): Reply {
  const { status, interrupts } =
    run === thread.run ? decideStatus(thread.run, now) : { status: run.status, interrupts: [] };
  return withoutUndefined({
    threadId: thread.id,
    runId: run.id,
    status,
    output: run.output,
    interrupts: interrupts.map(toInterrupt),
    error: run.error,
    usage: run.usage,
  });
}

export function toInterrupt(open: OpenInterrupt): Interrupt {
  const { id, question, approver, tool, ref, input, schema, expiresAt } = open;
  const { kind, metadata, problem } = question;
  return withoutUndefined({
    id,
    kind,
    approver,
    tool,
    ref,
    input,
    metadata,
    answerSchema: kind === 'input' ? schema : undefined,
    problem,
    expiresAt: new Date(expiresAt).toISOString(),
  });
}
