import { AsyncLocalStorage } from 'node:async_hooks';
import type { Firestore, QuerySnapshot } from 'firebase-admin/firestore';
import { userCollection } from './firestore.js';

/** One request's chance to have the user's tool documents read while its thread is being claimed. */
export interface ToolPrefetch {
  fetched?: { db: Firestore; uid: string; snapshot: Promise<QuerySnapshot> };
  /** Whether the flow asked for the documents. */
  used?: boolean;
}

const prefetches = new AsyncLocalStorage<ToolPrefetch>();

export function withToolPrefetch<T>(prefetch: ToolPrefetch, body: () => T): T {
  return prefetches.run(prefetch, body);
}

export function prefetchTools(db: Firestore, uid: string): void {
  const prefetch = prefetches.getStore();
  if (!prefetch || prefetch.fetched) return;
  prefetch.fetched = { db, uid, snapshot: query(db, uid) };
  // The flow may never ask; if it does, it gets the failure.
  prefetch.fetched.snapshot.catch(() => {});
}

/** For when the documents may have changed since they were fetched. */
export function forgetPrefetchedTools(): void {
  const prefetch = prefetches.getStore();
  if (prefetch) prefetch.fetched = undefined;
}

export function readToolDocuments(db: Firestore, uid: string): Promise<QuerySnapshot> {
  const prefetch = prefetches.getStore();
  const fetched = prefetch?.fetched;
  forgetPrefetchedTools();
  if (prefetch) prefetch.used = true;
  return fetched?.db === db && fetched.uid === uid ? fetched.snapshot : query(db, uid);
}

function query(db: Firestore, uid: string): Promise<QuerySnapshot> {
  return userCollection(db, uid, 'tools').get();
}
