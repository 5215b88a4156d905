import type { Clock } from '../../common/clock.js';
import { notFound, type RekindleError } from '../../common/errors.js';
import { decode, encode } from '../format/codec.js';
import type { Entry } from '../format/journal.js';
import type { Head, RequestRecord, Thread } from '../format/thread.js';
import { openTagsOf } from '../state/jobs.js';
import { isNews } from '../state/live.js';
import { type RunLimits, unchargedBytes, withCharge } from '../state/size.js';
import { interruptsOf } from '../state/thread.js';
import { expiryOf } from './expiry.js';
import { type StoreAttempt, withRetries } from './retry.js';
import { sealInterrupts, withoutSealedInterrupts, withSealedInterrupts } from './sealed-interrupts.js';
import { sealTails } from './segments.js';
import type { Change, HeadDocument, ThreadStore, Version } from './store.js';

/** A thread as it was read or written, with the version that the next commit must name. */
export interface Snapshot {
  thread: Thread;
  version: Version;
  /** The run's whole journal, if the commit had it at hand. It saves reading a large input back. */
  journal?: Entry[];
}

type StoredHead = Head & { version: Version; isExpired: boolean };

export interface RepositoryOptions {
  store: ThreadStore;
  clock: Clock;
  uid: string;
  flow: string;
  threadTtlMs: number;
  /** Keeps each thread's live document. */
  live?: boolean;
  limits: RunLimits;
  /** Past this time, a lost race is not tried again for long. */
  deadline: number;
  /** Counts bytes towards the user's budget, by a write that goes with the commit. */
  charge(bytes: number): Promise<Change['budget']>;
  /** Sets the tasks that a change needs, and adds what it owes, to be stored with it. */
  beforeCommit(before: Thread | undefined, next: Thread): Thread | Promise<Thread>;
}

/** What a commit writes beside the thread, all or nothing. */
export interface AlsoCommitted {
  budget?: Change['budget'];
  alias?: { id: string; request: RequestRecord };
}

/** A changed thread, with what is to be committed beside it if there is anything. */
export type Changed = Thread | (AlsoCommitted & { next: Thread });

/** One user's threads with one flow. Every write is a compare-and-set on the thread's head. */
export class Repository {
  readonly store: ThreadStore;
  readonly uid: string;
  readonly limits: RunLimits;

  constructor(private readonly options: RepositoryOptions) {
    this.store = options.store;
    this.uid = options.uid;
    this.limits = options.limits;
  }

  withRetries<T>(attempt: StoreAttempt<T>): Promise<T> {
    return withRetries(this.options.clock, this.options.deadline, attempt);
  }

  async readHead(id: string): Promise<StoredHead | undefined> {
    const stored = await this.store.readHead(this.uid, id);
    if (!stored) return undefined;
    // TTL deletion lags by up to a day.
    const isExpired = stored.value.expiresAt <= this.options.clock.now();
    return { ...decode('head', stored.value.payload), version: stored.version, isExpired };
  }

  async find(threadId: string): Promise<Snapshot | undefined> {
    return this.open(await this.readHead(threadId));
  }

  /** The thread at a head, if it is this flow's and has not expired. */
  async open(head: StoredHead | undefined): Promise<Snapshot | undefined> {
    if (head?.thread?.flow !== this.options.flow || head.isExpired) return undefined;
    return { thread: await withSealedInterrupts(this, head.thread), version: head.version };
  }

  async read(threadId: string): Promise<Snapshot> {
    const snapshot = await this.find(threadId);
    if (!snapshot) throw noSuchThread();
    return snapshot;
  }

  /** Applies `change` to the thread as it stands, again if another writer comes between. Returning it unchanged writes nothing. */
  update(
    known: Snapshot | string,
    change: (thread: Thread) => Changed | Promise<Changed>,
  ): Promise<Snapshot> {
    const threadId = typeof known === 'string' ? known : known.thread.id;
    return this.withRetries(async (isRepeat) => {
      const snapshot = isRepeat || typeof known === 'string' ? await this.read(threadId) : known;
      const changed = await change(snapshot.thread);
      const { next, ...also } = 'next' in changed ? changed : { next: changed };
      return next === snapshot.thread ? snapshot : this.commit(snapshot, next, also);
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
    const { expiresAt, keptUntil } = expiryOf(next, updatedAt, threadTtlMs);
    if (before && keptUntil > next.keptUntil) await store.keep(uid, next.id, keptUntil);

    const owing = await beforeCommit(before?.thread, next);
    const isLive = this.options.live && isNews(before?.thread, owing);
    const paused = sealInterrupts(before?.thread.run, owing.run);
    const uncharged = [paused.run, ...(owing.calls ?? [])].reduce((sum, run) => sum + unchargedBytes(run), 0);
    const charge = budget ? undefined : await this.options.charge(uncharged);
    const { thread, segments } = sealTails({
      ...owing,
      run: charge ? withCharge(paused.run) : paused.run,
      calls: charge ? owing.calls?.map(withCharge) : owing.calls,
      updatedAt,
      keptUntil,
      ...(isLive && { isLive }),
    });
    segments.push(...paused.segments);
    const { flow, title, run } = thread;
    const listing = { flow, status: run.status, title, updatedAt };
    const live = isLive
      ? { ...listing, runId: run.id, openInterrupts: interruptsOf(thread).length, expiresAt }
      : undefined;
    const document: HeadDocument = {
      payload: encode('head', { thread: withoutSealedInterrupts(thread) }),
      expiresAt,
      listing,
      spent: thread.spent,
      open: openTagsOf(thread),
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
      budget: budget ?? charge,
    });
    // If this fails, they are merely kept for longer.
    if (committed && keptUntil < next.keptUntil)
      await store.shorten(uid, next.id, keptUntil, committed.version).catch(() => {});
    const { sealed, tail } = paused.run.journal;
    return committed && { thread, version: committed.version, journal: sealed === 0 ? tail : undefined };
  }
}

export function noSuchThread(): RekindleError {
  return notFound('thread-not-found', 'There is no such thread. It may have expired or been deleted.');
}
