import { encode } from '../format/codec.js';
import { dayOf } from '../format/thread.js';
import { type Head, noSuchThread, readHead } from '../storage/repository.js';
import type { Version } from '../storage/store.js';
import { detachTokens } from '../worker/budget.js';
import type { Visit } from '../worker/worker.js';

export async function deleteThread(visit: Visit, threadId: string): Promise<{ threadId: string }> {
  let wasFound = false;
  return visit.persist(async () => {
    const head = await readHead(visit, threadId);
    const isThisFlows = head && (head.thread ?? head.deleting)?.flow === visit.settings.flow.name;
    if (!isThisFlows && !wasFound) throw noSuchThread();
    wasFound = true;
    return !isThisFlows || (await removeHead(visit, threadId, head)) ? { threadId } : undefined;
  });
}

/**
 * First replaces the head with a mark, which stops the thread's worker and hides it; a crash after that
 * leaves a delete that can be repeated. False if the head changed meanwhile.
 */
export async function removeHead(
  visit: Visit,
  id: string,
  head: Head & { version: Version },
): Promise<boolean> {
  const { store } = visit.settings;
  let { version } = head;
  if (head.thread) {
    const { flow, spent, keptUntil } = head.thread;
    const document = { payload: encode({ deleting: { flow } } satisfies Head), expiresAt: keptUntil };
    const marked = await store.commit(visit.uid, {
      head: { threadId: id, document, version, segments: [], keptUntil },
      budget: await detachTokens(visit, spent.day === dayOf(visit.now) ? spent.tokens : 0),
    });
    if (!marked) return false;
    version = marked.version;
  }
  await store.remove(visit.uid, id, version);
  return true;
}
