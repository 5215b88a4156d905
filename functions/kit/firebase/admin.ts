import type { Firestore } from 'firebase-admin/firestore';
import type { Answer, Reply } from '../protocol/index.js';
import { defaultFirestore, liveThreads, userDocument } from './firestore.js';
import { handleOf } from './flow-handle.js';
import type { FlowCallable } from './on-call-flow.js';

export interface ResumeThreadOptions {
  uid: string;
  threadId: string;
  runId?: string;
  answers?: Answer[];
  retry?: boolean;
  /** Record the answers, and leave the run to `onFlowTasks`. */
  background?: boolean;
}

/**
 * Answers interrupts from the owner's backend: the only way to answer those whose approver is `server`.
 * The run goes on in this process, which therefore needs the flow's secrets, unless `background` is set.
 */
export async function resumeThread<Output>(
  callable: FlowCallable<unknown, Output>,
  { uid, background, ...request }: ResumeThreadOptions,
): Promise<Reply<Output>> {
  return (await handleOf(callable).request(
    uid,
    { op: 'resume', ...request },
    { background },
  )) as Reply<Output>;
}

/** Removes all that Rekindle holds of a user: threads, live documents, tools, secrets and budget. Their working runs stop. */
export async function eraseUser(
  uid: string,
  { firestore = defaultFirestore }: { firestore?: () => Firestore } = {},
): Promise<void> {
  const db = firestore();
  const user = userDocument(db, uid);
  // Twice, as a worker may seal a segment between the first pass's listing and its removal of the head.
  await db.recursiveDelete(user);
  await db.recursiveDelete(user);
  // Last, as a worker can write one for as long as its thread's head stands.
  const live = liveThreads(db, uid);
  if (live) await db.recursiveDelete(live);
}
