import type { DocumentReference, Firestore } from 'firebase-admin/firestore';
import { userDocument } from '../firestore.js';
import { SEGMENTS } from '../layout.js';

/** An index, as firestore.indexes.json describes a composite one. */
export interface IndexSpec {
  collectionGroup: string;
  queryScope: string;
  /** A field with no order is an array. */
  fields: { fieldPath: string; order?: string }[];
}

/** What `rekindle doctor` asks a task function to try. */
export interface Probe {
  /** The id of its ticket. */
  id: string;
  /** The names of flows that share a database, which holds the ticket. */
  flows: string[];
  indexes: IndexSpec[];
  secrets: string[];
  /** The model to call, in place of the flows' default ones. */
  model?: string;
}

/** With `echo`, it is the task that the probe enqueues. */
export interface ProbeTask {
  probe: Probe;
  echo?: true;
}

export interface Failure {
  /** A gRPC status number, an error code of firebase-admin, or a reason of the kit's. */
  code?: string | number;
  message: string;
}

export interface ProbeResult {
  check: 'firestore' | 'index' | 'tasks' | 'secret' | 'model';
  /** What was tried: a database, an index, a queue, a secret or a model. */
  subject: string;
  failure?: Failure;
}

/**
 * The ticket proves that a probe comes from the owner, who alone can write it, even if the task function
 * has been made public. It is in a collection with a TTL policy, in case the command is killed.
 */
export function ticketOf(db: Firestore, { id }: Pick<Probe, 'id'>): DocumentReference {
  return userDocument(db, 'rekindle-doctor').collection(SEGMENTS).doc(encodeURIComponent(id));
}
