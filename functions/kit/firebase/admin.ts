import type { Firestore } from 'firebase-admin/firestore';
import type { ResumeThreadOptions, Threads } from '../durable/operations/server.js';
import type { Reply } from '../protocol/index.js';
import { defaultFirestore, liveThreads, userDocument } from './firestore.js';
import { handleOf } from './flow-handle.js';
import type { FlowCallable } from './on-call-flow.js';

/**
 * A flow's threads, for triggers, schedules, webhooks and back offices.
 *
 * @example
 * await threads(assistant).send({ uid, threadId, event: `render:${id}`, data, key: deliveryId });
 */
export function threads<Input, Output>(callable: FlowCallable<Input, Output>): Threads<Input, Output> {
  return handleOf(callable).server as Threads<Input, Output>;
}

/**
 * Answers interrupts from the owner's backend, those whose approver is `server` too. It is
 * `threads(callable).resume`. The run goes on in this process, which therefore needs the flow's secrets,
 * unless `background` is set.
 *
 * @example
 * await resumeThread(assistant, { uid, threadId, answers: [{ id, approve: true }] });
 */
export async function resumeThread<Output>(
  callable: FlowCallable<unknown, Output>,
  options: ResumeThreadOptions,
): Promise<Reply<Output>> {
  return threads(callable).resume(options);
}

/**
 * Removes all that Rekindle holds of a user: threads, live documents, tools, secrets and budget. Their
 * working runs stop.
 *
 * @example
 * await eraseUser(uid);
 * await getAuth().deleteUser(uid);
 */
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
