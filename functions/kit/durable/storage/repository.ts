import { notFound, type RekindleError } from '../../common/errors.js';
import { decode, encode } from '../format/codec.js';
import type { RequestRecord, Thread } from '../format/thread.js';
import { withNotices } from '../state/hook-calls.js';
import type { Visit } from '../worker/worker.js';
import { sealTails } from './segments.js';
import type { Change, HeadDocument, Version } from './store.js';

/** A thread as it was read or written, with the version that the next commit must name. */
export interface Snapshot {
  thread: Thread;
  version: Version;
}

/** What stands at an id among a user's threads. */
export type Head = { thread?: Thread; alias?: RequestRecord; deleting?: { flow: string } };

export async function readHead(
  visit: Visit,
  id: string,
): Promise<(Head & { version: Version; isExpired: boolean }) | undefined> {
  const stored = await visit.settings.store.readHead(visit.uid, id);
  if (!stored) return undefined;
  // TTL deletion lags by up to a day.
  return {
    ...decode<Head>(stored.value.payload),
    version: stored.version,
    isExpired: stored.value.expiresAt <= visit.now,
  };
}

export async function findThread(visit: Visit, threadId: string): Promise<Snapshot | undefined> {
  const head = await readHead(visit, threadId);
  if (head?.thread?.flow !== visit.settings.flow.name || head.isExpired) return undefined;
  return { thread: head.thread, version: head.version };
}

export async function readThread(visit: Visit, threadId: string): Promise<Snapshot> {
  const snapshot = await findThread(visit, threadId);
  if (!snapshot) throw noSuchThread();
  return snapshot;
}

export function noSuchThread(): RekindleError {
  return notFound('thread-not-found', 'There is no such thread. It may have expired or been deleted.');
}

/** Stores `next` if nobody has written since `before`; undefined otherwise. */
export async function commitThread(
  visit: Visit,
  before: Snapshot | undefined,
  next: Thread,
  also: { budget?: Change['budget']; alias?: { id: string; request: RequestRecord } } = {},
): Promise<Snapshot | undefined> {
  const { store, threadTtlMs } = visit.settings;
  const updatedAt = visit.now;
  const expiresAt = updatedAt + threadTtlMs;
  // TTL does not cascade. What belongs to the thread is kept a little longer than it, so that this is seldom renewed.
  const keptUntil = expiresAt > next.keptUntil ? expiresAt + Math.ceil(threadTtlMs / 10) : next.keptUntil;
  if (before && keptUntil !== next.keptUntil) await store.keep(visit.uid, next.id, keptUntil);

  const { thread, segments } = sealTails({
    ...withNotices(visit, before?.thread, next),
    updatedAt,
    keptUntil,
  });
  const listing = { flow: thread.flow, status: thread.run.status, title: thread.title, updatedAt };
  const document: HeadDocument = {
    payload: encode({ thread } satisfies Head),
    expiresAt,
    listing,
    spent: thread.spent,
  };
  const { alias, budget } = also;
  const committed = await store.commit(visit.uid, {
    head: { threadId: thread.id, document, version: before?.version, segments, keptUntil },
    alias: alias && {
      id: alias.id,
      document: {
        payload: encode({ alias: alias.request } satisfies Head),
        expiresAt: keptUntil,
        aliasOf: thread.id,
      },
    },
    budget,
  });
  return committed && { thread, version: committed.version };
}

/** Applies `change` to the thread as it stands, again if another writer comes between. Returning it unchanged writes nothing. */
export function updateThread(
  visit: Visit,
  known: Snapshot | string,
  change: (thread: Thread) => Thread | Promise<Thread>,
): Promise<Snapshot> {
  const threadId = typeof known === 'string' ? known : known.thread.id;
  return visit.persist(async (isRepeat) => {
    const snapshot = isRepeat || typeof known === 'string' ? await readThread(visit, threadId) : known;
    const next = await change(snapshot.thread);
    return next === snapshot.thread ? snapshot : commitThread(visit, snapshot, next);
  });
}
