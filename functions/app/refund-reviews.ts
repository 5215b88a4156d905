import { type CallableRequest, HttpsError } from 'firebase-functions/https';
import { RekindleError, z } from 'rekindle';
import { type FlowCallable, threads } from 'rekindle/firebase';
import { refund } from './tools/refund.js';

const pageSchema = z.object({ cursor: z.string().nullish() }).nullish();
const decisionSchema = z.object({
  uid: z.string(),
  threadId: z.string(),
  interruptId: z.string(),
  approve: z.boolean(),
});

/** A page of the refunds that wait for a manager. One that is answered, expired or cancelled drops out by itself. */
export function listRefunds(flow: FlowCallable, request: CallableRequest): Promise<object> {
  return asManager(request, pageSchema, async (page) => {
    const inbox = await threads(flow).list({ approver: 'server', cursor: page?.cursor ?? undefined });
    const refunds = inbox.threads.flatMap(({ uid, threadId, interrupts }) =>
      interrupts.map(({ id, input, expiresAt }) => ({
        uid,
        threadId,
        interruptId: id,
        refund: input,
        expiresAt,
      })),
    );
    return { refunds, cursor: inbox.cursor };
  });
}

/** Carries a manager's decision to the call that waits for it. */
export function decideRefund(flow: FlowCallable, request: CallableRequest): Promise<object> {
  return asManager(request, decisionSchema, async ({ uid, threadId, interruptId, approve }, manager) => {
    // The server may answer any interrupt, but a manager answers only refunds.
    const { interrupts } = await threads(flow).get({ uid, threadId });
    if (interrupts.some(({ id, tool }) => id === interruptId && tool !== refund.name)) {
      throw new HttpsError('permission-denied', 'That is not a refund.');
    }
    await threads(flow).resume({ uid, threadId, answers: [{ id: interruptId, approve }], by: manager });
    return { approved: approve };
  });
}

/** A manager is a user with the claim `manager: true`. */
async function asManager<Data>(
  { auth, data }: CallableRequest,
  schema: z.ZodType<Data>,
  act: (data: Data, manager: string) => Promise<object>,
): Promise<object> {
  if (auth?.token.manager !== true)
    throw new HttpsError('permission-denied', 'Only a manager can review refunds.');
  const parsed = schema.safeParse(data);
  if (!parsed.success) throw new HttpsError('invalid-argument', z.prettifyError(parsed.error));
  try {
    return await act(parsed.data, auth.uid);
  } catch (error) {
    // Such as that another manager came first, or that the deadline has passed.
    if (!(error instanceof RekindleError) || error.retryable) throw error;
    throw new HttpsError('failed-precondition', error.message, { reason: error.reason });
  }
}
