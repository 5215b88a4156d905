import {
  AggregateField,
  type CollectionReference,
  type DocumentReference,
  type DocumentSnapshot,
  FieldPath,
  type Firestore,
  type QueryDocumentSnapshot,
  Timestamp,
  type WriteBatch,
} from 'firebase-admin/firestore';
import type {
  Change,
  HeadDocument,
  ListedThread,
  ListQuery,
  LiveDocument,
  StoredDocument,
  ThreadStore,
  Version,
  Versioned,
} from '../durable/storage/store.js';
import { liveThreads, userDocument } from './firestore.js';
import { Payloads, SEGMENTS } from './payloads.js';

// NOT_FOUND, ALREADY_EXISTS, FAILED_PRECONDITION and ABORTED, and their numbers under `preferRest`.
const LOST_RACE: readonly unknown[] = [5, 6, 9, 10, 404, 409, 412];
const WRITES_PER_BATCH = 400;

/** Commits are batches with `lastUpdateTime` preconditions, which settle a race far sooner than transactions do. */
export class FirestoreStore implements ThreadStore {
  constructor(private readonly db: Firestore) {}

  async readHead(uid: string, id: string): Promise<Versioned<StoredDocument> | undefined> {
    const head = this.#threads(uid).doc(id);
    return this.#read(await head.get(), head);
  }

  async readSegments(uid: string, threadId: string, names: string[]): Promise<(string | undefined)[]> {
    const head = this.#threads(uid).doc(threadId);
    const segments = await this.db.getAll(...names.map((name) => head.collection(SEGMENTS).doc(name)));
    return Promise.all(segments.map((segment) => new Payloads(head).read(segment)));
  }

  async readBudget(uid: string): Promise<Versioned<StoredDocument> | undefined> {
    const budget = this.#budget(uid);
    return this.#read(await budget.get(), budget);
  }

  /** The day is in the field's name, so the sum needs no filter and no composite index. */
  async tokensSpent(uid: string, day: number): Promise<number> {
    const sum = await this.#threads(uid)
      .aggregate({ tokens: AggregateField.sum(`spent.day${day}`) })
      .get();
    return sum.data().tokens;
  }

  async commit(uid: string, { head, alias, budget }: Change): Promise<{ version: Version } | undefined> {
    const batch = this.db.batch();
    const payloads = head && new Payloads(this.#threads(uid).doc(head.threadId));
    if (head && payloads) {
      const expireAt = Timestamp.fromMillis(head.keptUntil);
      const fields = {
        ...headFields(head.document),
        ...(await payloads.write(head.document.payload, expireAt)),
      };
      put(batch, payloads.head, fields, head.version);
      for (const { name, payload } of head.segments) {
        batch.set(payloads.head.collection(SEGMENTS).doc(name), {
          expireAt,
          ...(await payloads.write(payload, expireAt)),
        });
      }
    }
    if (head?.live !== undefined) putLive(batch, liveThreads(this.db, uid)?.doc(head.threadId), head.live);
    if (alias)
      batch.create(this.#threads(uid).doc(alias.id), {
        ...plainFields(alias.document),
        aliasOf: alias.document.aliasOf,
      });
    if (budget) put(batch, this.#budget(uid), plainFields(budget.document), budget.version);

    try {
      const [first] = await batch.commit();
      return { version: first?.writeTime };
    } catch (error) {
      if (!isLostRace(error)) throw error;
      await payloads?.discardIfOrphaned();
      return undefined;
    }
  }

  async keep(uid: string, threadId: string, until: number): Promise<void> {
    const expireAt = Timestamp.fromMillis(until);
    const expiring = (await this.#belongings(uid, threadId)).filter(
      (each) => each.get('expireAt').toMillis() < until,
    );
    await this.#inBatches(expiring, (batch, { ref, updateTime }) =>
      batch.update(ref, { expireAt }, { lastUpdateTime: updateTime }),
    );
  }

  async remove(uid: string, id: string, version: Version): Promise<void> {
    const head = this.#threads(uid).doc(id);
    const belongings = await this.#belongings(uid, id);
    // A repeated requestId can bring the same id back to life, so only what was seen under the mark is removed.
    const current = await head.get();
    if (!current.updateTime?.isEqual(version as Timestamp)) return;
    await this.#inBatches([...belongings, current], (batch, { ref, updateTime }) =>
      batch.delete(ref, { lastUpdateTime: updateTime }),
    );
  }

  async list(uid: string, { flow, status, after, limit }: ListQuery): Promise<ListedThread[]> {
    let query = this.#threads(uid).where('flow', '==', flow);
    if (status) query = query.where('status', '==', status);
    query = query.orderBy('updatedAt', 'desc').orderBy(FieldPath.documentId(), 'desc');
    if (after) query = query.startAfter(Timestamp.fromMillis(after.updatedAt), after.threadId);
    const { docs } = await query.select('status', 'title', 'updatedAt', 'expireAt').limit(limit).get();
    return docs.map((head) => ({
      threadId: head.id,
      flow,
      status: head.get('status'),
      title: head.get('title'),
      updatedAt: head.get('updatedAt').toMillis(),
      expiresAt: head.get('expireAt').toMillis(),
    }));
  }

  async #read(
    snapshot: DocumentSnapshot,
    owner: DocumentReference,
  ): Promise<Versioned<StoredDocument> | undefined> {
    const payload = await new Payloads(owner).read(snapshot);
    if (payload === undefined) return undefined;
    return {
      value: { payload, expiresAt: snapshot.get('expireAt').toMillis() },
      version: snapshot.updateTime,
    };
  }

  async #belongings(uid: string, threadId: string): Promise<QueryDocumentSnapshot[]> {
    const threads = this.#threads(uid);
    const queries = [threads.doc(threadId).collection(SEGMENTS), threads.where('aliasOf', '==', threadId)];
    const found = await Promise.all(queries.map((query) => query.select('expireAt').get()));
    return found.flatMap(({ docs }) => docs);
  }

  async #inBatches(
    documents: DocumentSnapshot[],
    write: (batch: WriteBatch, document: DocumentSnapshot) => void,
  ): Promise<void> {
    for (let from = 0; from < documents.length; from += WRITES_PER_BATCH) {
      const batch = this.db.batch();
      for (const document of documents.slice(from, from + WRITES_PER_BATCH)) write(batch, document);
      await batch.commit();
    }
  }

  #threads(uid: string): CollectionReference {
    return userDocument(this.db, uid).collection('rekindleThreads');
  }

  #budget(uid: string): DocumentReference {
    return userDocument(this.db, uid).collection('rekindleBudgets').doc('current');
  }
}

function put(
  batch: WriteBatch,
  reference: DocumentReference,
  fields: object,
  version: Version | undefined,
): void {
  if (version === undefined) batch.create(reference, fields);
  else batch.update(reference, fields, { lastUpdateTime: version as Timestamp });
}

function putLive(
  batch: WriteBatch,
  reference: DocumentReference | undefined,
  live: LiveDocument | null,
): void {
  if (!reference) return;
  if (!live) return void batch.delete(reference);
  const { updatedAt, expiresAt, ...fields } = live;
  batch.set(reference, {
    ...fields,
    updatedAt: Timestamp.fromMillis(updatedAt),
    expireAt: Timestamp.fromMillis(expiresAt),
  });
}

function plainFields({ payload, expiresAt }: StoredDocument): object {
  return { payload, expireAt: Timestamp.fromMillis(expiresAt) };
}

/** Only `update` takes a precondition, and it keeps what it is not given, so every field is written. */
function headFields({ listing, spent, expiresAt }: HeadDocument): object {
  return {
    flow: listing?.flow ?? null,
    status: listing?.status ?? null,
    title: listing?.title ?? null,
    updatedAt: listing ? Timestamp.fromMillis(listing.updatedAt) : null,
    spent: spent?.tokens ? { [`day${spent.day}`]: spent.tokens } : {},
    expireAt: Timestamp.fromMillis(expiresAt),
  };
}

function isLostRace(error: unknown): boolean {
  return LOST_RACE.includes((error as { code?: unknown }).code);
}
