import type { Clock } from '../../common/clock.js';
import { notFound, type RekindleError } from '../../common/errors.js';
import { decode, encode } from '../format/codec.js';
import type { Head, RequestRecord, Thread } from '../format/thread.js';
import { isNews } from '../state/live.js';
import { type StoreAttempt, withRetries } from './retry.js';
import { sealTails } from './segments.js';
import type { Change, HeadDocument, ThreadStore, Version } from './store.js';

/** A thread as it was read or written, with the version that the next commit must name. */
export interface Snapshot {
  thread: Thread;
  version: Version;
}

export interface RepositoryOptions {
  store: ThreadStore;
  clock: Clock;
  uid: string;
  flow: string;
  threadTtlMs: number;
  /** Keeps each thread's live document. */
  live?: boolean;
  /** Past this time, a lost race is not tried again for long. */
  deadline: number;
  /** Adds what a change owes, to be stored with it. */
  beforeCommit(before: Thread | undefined, next: Thread): Thread | Promise<Thread>;
}

/** What a commit writes beside the thread, all or nothing. */
export interface AlsoCommitted {
  budget?: Change['budget'];
  alias?: { id: string; request: RequestRecord };
}

/** One user's threads with one flow. Every write is a compare-and-set on the thread's head. */
export class Repository {
  readonly store: ThreadStore;
  readonly uid: string;

  constructor(private readonly options: RepositoryOptions) {
    this.store = options.store;
    this.uid = options.uid;
  }

  withRetries<T>(attempt: StoreAttempt<T>): Promise<T> {
    return withRetries(this.options.clock, this.options.deadline, attempt);
  }

  async readHead(id: string): Promise<(Head & { version: Version; isExpired: boolean }) | undefined> {
    const stored = await this.store.readHead(this.uid, id);
    if (!stored) return undefined;
    // TTL deletion lags by up to a day.
    const isExpired = stored.value.expiresAt <= this.options.clock.now();
    return { ...decode('head', stored.value.payload), version: stored.version, isExpired };
  }

  async find(threadId: string): Promise<Snapshot | undefined> {
    const head = await this.readHead(threadId);
    if (head?.thread?.flow !== this.options.flow || head.isExpired) return undefined;
    return { thread: head.thread, version: head.version };
  }

  async read(threadId: string): Promise<Snapshot> {
    const snapshot = await this.find(threadId);
    if (!snapshot) throw noSuchThread();
    return snapshot;
  }

  /** Applies `change` to the thread as it stands, again if another writer comes between. Returning it unchanged writes nothing. */
  update(known: Snapshot | string, change: (thread: Thread) => Thread | Promise<Thread>): Promise<Snapshot> {
    const threadId = typeof known === 'string' ? known : known.thread.id;
    return this.withRetries(async (isRepeat) => {
      const snapshot = isRepeat || typeof known === 'string' ? await this.read(threadId) : known;
      const next = await change(snapshot.thread);
      return next === snapshot.thread ? snapshot : this.commit(snapshot, next);
    });
  }

  /** Stores `next` if nobody has written since `before`; undefined otherwise. */
  async commit(
    before: Snapshot | undefined,
    next: Thread,
    { alias, budget }: AlsoCommitted = {},
  ): Promise<Snapshot | undefined> {
    const { store, uid, clock, threadTtlMs, beforeCommit } = this.options;
    const updatedAt = clock.now();
    const expiresAt = updatedAt + threadTtlMs;
    // TTL does not cascade. What belongs to the thread is kept a little longer than it, so that this is seldom renewed.
    const keptUntil = expiresAt > next.keptUntil ? expiresAt + Math.ceil(threadTtlMs / 10) : next.keptUntil;
    if (before && keptUntil !== next.keptUntil) await store.keep(uid, next.id, keptUntil);

    const owing = await beforeCommit(before?.thread, next);
    const isLive = this.options.live && isNews(before?.thread, owing);
    const { thread, segments } = sealTails({ ...owing, updatedAt, keptUntil, ...(isLive && { isLive }) });
    const { flow, title, run } = thread;
    const listing = { flow, status: run.status, title, updatedAt };
    const live = isLive
      ? { ...listing, runId: run.id, openInterrupts: run.interrupts.length, expiresAt }
      : undefined;
    const document: HeadDocument = {
      payload: encode('head', { thread }),
      expiresAt,
      listing,
      spent: thread.spent,
    };
    const committed = await store.commit(uid, {
      head: { threadId: thread.id, document, version: before?.version, segments, keptUntil, live },
      alias: alias && {
        id: alias.id,
        document: {
          payload: encode('head', { alias: alias.request }),
          expiresAt: keptUntil,
          aliasOf: thread.id,
        },
      },
      budget,
    });
    return committed && { thread, version: committed.version };
  }
}

export function noSuchThread(): RekindleError {
  return notFound('thread-not-found', 'There is no such thread. It may have expired or been deleted.');
}
