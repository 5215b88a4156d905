import { encode } from '../format/codec.js';
import type { Head } from '../format/thread.js';
import { spentToday } from '../state/thread.js';
import { noSuchThread } from '../storage/repository.js';
import type { Version } from '../storage/store.js';
import { orphanTokens } from '../worker/budget.js';
import { callHooksOfDeleted } from '../worker/hooks.js';
import type { Worker } from '../worker/worker.js';
import type { RequestContext } from './request.js';

export async function deleteThread(
  { worker }: RequestContext,
  threadId: string,
): Promise<{ threadId: string }> {
  let wasFound = false;
  return worker.repository.withRetries(async () => {
    const head = await worker.repository.readHead(threadId);
    const isThisFlows = head && (head.thread ?? head.deleting)?.flow === worker.settings.flow.name;
    if (!isThisFlows && !wasFound) throw noSuchThread();
    wasFound = true;
    if (!isThisFlows) return { threadId };
    const told = worker.settings.onInterruptClosed && (await worker.repository.open(head));
    if (!(await removeHead(worker, threadId, head))) return undefined;
    if (told) await callHooksOfDeleted(worker, told.thread);
    return { threadId };
  });
}

/**
 * First replaces the head with a mark, which stops the thread's worker and hides it; a crash after that
 * leaves a delete that can be repeated. False if the head changed meanwhile.
 */
export async function removeHead(
  worker: Worker,
  id: string,
  head: Head & { version: Version },
): Promise<boolean> {
  const { store } = worker.settings;
  let { version } = head;
  if (head.thread) {
    const { flow, keptUntil, isLive } = head.thread;
    const document = { payload: encode('head', { deleting: { flow } }), expiresAt: keptUntil };
    const marked = await store.commit(worker.uid, {
      head: { threadId: id, document, version, segments: [], keptUntil, live: isLive ? null : undefined },
      budget: await orphanTokens(worker, spentToday(head.thread, worker.now)),
    });
    if (!marked) return false;
    version = marked.version;
  }
  await store.remove(worker.uid, id, version);
  return true;
}
