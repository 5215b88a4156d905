import { type App, getApp, getApps, initializeApp } from 'firebase-admin/app';
import {
  type CollectionReference,
  type DocumentReference,
  type Firestore,
  getFirestore,
} from 'firebase-admin/firestore';
import { invalidArgument } from '../common/errors.js';
import { LIVE, LIVE_THREADS, USER_COLLECTIONS, USERS } from './layout.js';

/** The owner's default app, which is created here if they have not done so. */
export function defaultApp(): App {
  return getApps().some((app) => app.name === '[DEFAULT]') ? getApp() : initializeApp();
}

export function defaultFirestore(): Firestore {
  return getFirestore(defaultApp());
}

/** `rekindleUsers/{uid}`. A custom token's uid may hold anything, so what a path would read as syntax is escaped. */
export function userDocument(db: Firestore, uid: string): DocumentReference {
  if (typeof uid !== 'string' || uid === '' || uid.length > 128) {
    throw invalidArgument('invalid-uid', 'A uid is text of 1 to 128 characters.');
  }
  const id = uid.replace(
    /[%/]|^\.(?=\.?$)|^_(?=_.*__$)/gs,
    (syntax) => `%${syntax.charCodeAt(0).toString(16)}`,
  );
  return db.collection(USERS).doc(id);
}

/** One of the collections under `userDocument`. */
export function userCollection(
  db: Firestore,
  uid: string,
  name: keyof typeof USER_COLLECTIONS,
): CollectionReference {
  return userDocument(db, uid).collection(USER_COLLECTIONS[name]);
}

/**
 * `rekindleLive/{uid}/rekindleLiveThreads`. The rule compares that id with the reader's uid, so it is never
 * escaped, which would open it to whoever has the escaped uid. A uid that cannot be an id gets no documents.
 */
export function liveThreads(db: Firestore, uid: string): CollectionReference | undefined {
  if (/\/|^\.\.?$|^__.*__$/s.test(uid)) return undefined;
  return db.collection(LIVE).doc(uid).collection(LIVE_THREADS);
}
