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
import { randomId } from '../common/ids.js';
import type {
  Change,
  ListedThread,
  ListQuery,
  OpenQuery,
  StoredDocument,
  ThreadPath,
  ThreadStore,
  Version,
  Versioned,
} from '../durable/storage/store.js';
import { liveThreads, userCollection } from './firestore.js';
import { SEGMENTS, USER_COLLECTIONS } from './layout.js';
import { commitUnlessBeaten } from './lost-race.js';
import { Payloads, partsOf } from './payloads.js';
import { type DocumentVersion, plainFields, put, putHead, putLive } from './store-writes.js';

/** A commit may touch 10 MiB, and each of a thread's documents may hold one. */
const WRITES_PER_BATCH = 10;
const BATCHES_AT_ONCE = 20;

/** Commits are batches with `lastUpdateTime` preconditions, which settle a race far sooner than transactions do. */
export class FirestoreStore implements ThreadStore {
  constructor(private readonly db: Firestore) {}

  readHead(uid: string, id: string): Promise<Versioned<StoredDocument> | undefined> {
    return this.#read(this.#threads(uid).doc(id));
  }

  async readSegments(uid: string, threadId: string, names: string[]): Promise<(string | undefined)[]> {
    const head = this.#threads(uid).doc(threadId);
    const segments = await this.db.getAll(...names.map((name) => head.collection(SEGMENTS).doc(name)));
    return Promise.all(segments.map((segment) => new Payloads(head).read(segment)));
  }

  readBudget(uid: string): Promise<Versioned<StoredDocument> | undefined> {
    return this.#read(this.#budget(uid));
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
    const parts = head && payloads ? await putHead(batch, payloads, head) : [];
    if (head?.live !== undefined) putLive(batch, liveThreads(this.db, uid)?.doc(head.threadId), head.live);
    if (alias)
      batch.create(this.#threads(uid).doc(alias.id), {
        ...plainFields(alias.document),
        aliasOf: alias.document.aliasOf,
      });
    if (budget) put(batch, this.#budget(uid), plainFields(budget.document), budget.version);

    const [first] = (await commitUnlessBeaten(batch)) ?? [];
    if (!first) return void (await payloads?.discardUnused());
    await payloads?.discard((head?.version as DocumentVersion | undefined)?.parts ?? []);
    return { version: { updateTime: first.writeTime, parts } satisfies DocumentVersion };
  }

  /** One that is kept longer already is written too, so that a `shorten` which read it earlier fails. */
  async keep(uid: string, threadId: string, until: number): Promise<void> {
    await this.#setExpiry(await this.#belongings(uid, threadId), (now) => Math.max(until, now));
  }

  async shorten(uid: string, threadId: string, until: number, version: Version): Promise<void> {
    const belongings = await this.#belongings(uid, threadId);
    if (belongings.length === 0) return;
    const head = await this.#threads(uid).doc(threadId).get();
    if (isAt(head, version)) await this.#setExpiry(belongings, () => until);
  }

  /** The index has no time in it, and paths begin with a uid, so writes are spread over its whole range. */
  async listOpen({ flow, tag, after, limit }: OpenQuery): Promise<ThreadPath[]> {
    let query = this.db
      .collectionGroup(USER_COLLECTIONS.threads)
      .where('flow', '==', flow)
      .where('open', 'array-contains', tag)
      .orderBy(FieldPath.documentId());
    if (after) query = query.startAfter(this.#threads(after.uid).doc(after.threadId));
    const { docs } = await query.select().limit(limit).get();
    return docs.map(({ ref }) => ({
      uid: decodeURIComponent(ref.parent.parent?.id as string),
      threadId: ref.id,
    }));
  }

  async remove(uid: string, id: string, version: Version): Promise<void> {
    const head = this.#threads(uid).doc(id);
    const belongings = await this.#belongings(uid, id);
    // A repeated requestId can bring the same id back to life, so only what was seen under the mark is removed.
    const current = await head.get();
    if (!isAt(current, version)) return;
    for (const documents of [belongings, [current]]) {
      await this.#inBatches(documents, (batch, { ref, updateTime }) =>
        batch.delete(ref, { lastUpdateTime: updateTime }),
      );
    }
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

  async #read(reference: DocumentReference): Promise<Versioned<StoredDocument> | undefined> {
    // A later commit may remove the parts before they are read.
    for (let earlier: Timestamp | undefined; ; ) {
      const snapshot = await reference.get();
      const { updateTime } = snapshot;
      if (!updateTime || earlier?.isEqual(updateTime)) return undefined;
      const payload = await new Payloads(reference).read(snapshot);
      const version: DocumentVersion = { updateTime, parts: partsOf(snapshot) };
      if (payload !== undefined)
        return { value: { payload, expiresAt: snapshot.get('expireAt').toMillis() }, version };
      earlier = updateTime;
    }
  }

  #setExpiry(documents: DocumentSnapshot[], change: (expiresAt: number) => number): Promise<void> {
    return this.#inBatches(documents, (batch, document) => {
      const expireAt = Timestamp.fromMillis(change(document.get('expireAt').toMillis()));
      // Firestore gives a document no new version for a write that changes nothing.
      batch.update(document.ref, { expireAt, renewal: randomId() }, { lastUpdateTime: document.updateTime });
    });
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
    const waiting = [...documents];
    const commitInTurn = async (): Promise<void> => {
      while (waiting.length > 0) {
        const batch = this.db.batch();
        for (const document of waiting.splice(0, WRITES_PER_BATCH)) write(batch, document);
        if (!(await commitUnlessBeaten(batch)))
          throw new Error('Another request changed these documents first.');
      }
    };
    await Promise.all(Array.from({ length: BATCHES_AT_ONCE }, commitInTurn));
  }

  #threads(uid: string): CollectionReference {
    return userCollection(this.db, uid, 'threads');
  }

  #budget(uid: string): DocumentReference {
    return userCollection(this.db, uid, 'budgets').doc('current');
  }
}

function isAt({ updateTime }: DocumentSnapshot, version: Version): boolean {
  return updateTime?.isEqual((version as DocumentVersion).updateTime) ?? false;
}
