import type { RenameReply, RequestOf } from '../../protocol/index.js';
import { toTitle } from '../state/title.js';
import type { RequestContext } from './request.js';

export async function rename({ worker }: RequestContext, request: RequestOf<'rename'>): Promise<RenameReply> {
  const { threadId } = request;
  const title = toTitle(request.title);
  await worker.repository.update(threadId, (thread) =>
    thread.title === title ? thread : { ...thread, title },
  );
  return { threadId, title };
}
