import type { RunStatus } from '../../protocol/index.js';

/** Stands for one state of a document. A write that names an older one is refused. */
export type Version = unknown;

export interface Versioned<T> {
  value: T;
  version: Version;
}

export interface Listing {
  flow: string;
  status: RunStatus;
  title: string;
  updatedAt: number;
}

/** Payloads are opaque text of any size. The fields beside them are what queries need. */
export interface StoredDocument {
  payload: string;
  expiresAt: number;
}

/** A thread's head, the mark of one being deleted, or a request's pointer to the thread it went to. */
export interface HeadDocument extends StoredDocument {
  listing?: Listing;
  spent?: { day: number; tokens: number };
  aliasOf?: string;
  /** What `listOpen` finds it by. */
  open?: string[];
}

/** What a thread's user may listen to. */
export interface LiveDocument extends Listing {
  runId: string;
  openInterrupts: number;
  expiresAt: number;
}

/** Text, or a way to make it piece by piece, so that a store need not hold megabytes of it at once. */
export type Payload = string | (() => Iterable<string>);

export function piecesOf(payload: Payload): Iterable<string> {
  return typeof payload === 'string' ? [payload] : payload();
}

export function joinPayload(payload: Payload): string {
  return [...piecesOf(payload)].join('');
}

export interface Segment {
  name: string;
  payload: Payload;
}

/** Applied whole or not at all. An undefined `version` means that the document must not exist. */
export interface Change {
  head?: {
    threadId: string;
    document: HeadDocument;
    version: Version | undefined;
    segments: Segment[];
    /** When the documents that belong to the thread expire. */
    keptUntil: number;
    /** Null removes the thread's live document, and undefined leaves it as it is. */
    live?: LiveDocument | null;
  };
  alias?: { id: string; document: HeadDocument };
  budget?: { document: StoredDocument; version: Version | undefined };
}

export interface ListQuery {
  flow: string;
  status?: RunStatus;
  after?: { updatedAt: number; threadId: string };
  limit: number;
}

/** Where a thread is among those of all users. */
export interface ThreadPath {
  uid: string;
  threadId: string;
}

/** A page of all users' threads that have `tag`. */
export interface OpenQuery {
  flow: string;
  tag: string;
  after?: ThreadPath;
  limit: number;
}

export type ListedThread = Listing & { threadId: string; expiresAt: number };

/** Where threads are kept. It knows documents and versions, and nothing of runs. */
export interface ThreadStore {
  readHead(uid: string, id: string): Promise<Versioned<StoredDocument> | undefined>;
  readSegments(uid: string, threadId: string, names: string[]): Promise<(string | undefined)[]>;
  readBudget(uid: string): Promise<Versioned<StoredDocument> | undefined>;
  /** The sum of `spent` over the user's heads. */
  tokensSpent(uid: string, day: number): Promise<number>;
  /**
   * Gives the head's new version, or undefined if a version did not match. A commit that throws or is
   * refused may still have been applied, as when its reply is lost and it is sent again.
   */
  commit(uid: string, change: Change): Promise<{ version: Version } | undefined>;
  /** Puts off the expiry of a thread's segments and aliases. */
  keep(uid: string, threadId: string, until: number): Promise<void>;
  /** Brings that expiry forward again, unless the head has moved on from `version`. */
  shorten(uid: string, threadId: string, until: number, version: Version): Promise<void>;
  /** In the order of their paths. */
  listOpen(query: OpenQuery): Promise<ThreadPath[]>;
  /** Removes a head and all that belongs to it, unless it has moved on from `version`. */
  remove(uid: string, id: string, version: Version): Promise<void>;
  /** Newest first. */
  list(uid: string, query: ListQuery): Promise<ListedThread[]>;
}
