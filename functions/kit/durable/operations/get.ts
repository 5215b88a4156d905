import type { GetReply, RequestOf } from '../../protocol/index.js';
import { toReply } from '../state/reply.js';
import { isOver } from '../state/run.js';
import { pageOfMessages } from '../storage/history.js';
import { requireRun } from '../storage/segments.js';
import type { RequestContext } from './request.js';

/** Reads where a run stands, and a page of its thread's messages. Writes nothing. */
export function get(
  { worker }: RequestContext,
  { threadId, runId, cursor }: RequestOf<'get'>,
): Promise<GetReply> {
  const { repository } = worker;
  return repository.withRetries(async () => {
    const { thread } = await repository.read(threadId);
    const reply = toReply(thread, await requireRun(repository, thread, runId), worker.now);
    return { ...reply, ...(await pageOfMessages(repository, thread, isOver(thread.run), cursor)) };
  });
}
