import { invalidArgument } from '../../common/errors.js';
import type { ListReply, RequestOf } from '../../protocol/index.js';
import type { ListQuery } from '../storage/store.js';
import type { RequestContext } from './request.js';

const THREADS_PER_PAGE = 50;

export async function list(
  { worker }: RequestContext,
  { status, cursor }: RequestOf<'list'>,
): Promise<ListReply> {
  const { store, flow } = worker.settings;
  const query = { flow: flow.name, status, after: parseCursor(cursor), limit: THREADS_PER_PAGE + 1 };
  const found = await worker.repository.withRetries(() => store.list(worker.uid, query));
  // Threads expire in the order of this list, so an expired one ends it.
  const live = found.filter(({ expiresAt }) => expiresAt > worker.now);
  const page = live.slice(0, THREADS_PER_PAGE);
  const last = live.length > page.length ? page.at(-1) : undefined;
  return {
    threads: page.map(({ threadId, status, title, updatedAt }) => ({
      threadId,
      status,
      title,
      updatedAt: new Date(updatedAt).toISOString(),
    })),
    ...(last && { cursor: `${last.updatedAt}.${last.threadId}` }),
  };
}

function parseCursor(cursor: string | undefined): ListQuery['after'] {
  if (cursor === undefined) return undefined;
  const [, updatedAt, threadId] = /^(\d{1,14})\.([0-9a-f]+)$/.exec(cursor) ?? [];
  if (!threadId) throw invalidArgument('invalid-cursor', 'Pass the cursor of an earlier `list`.');
  return { updatedAt: Number(updatedAt), threadId };
}
