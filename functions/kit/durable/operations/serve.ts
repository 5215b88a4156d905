import { invalidArgument, RekindleError } from '../../common/errors.js';
import { withLogFields } from '../../common/log.js';
import {
  type Chunk,
  type FlowRequest,
  type GetReply,
  type ListReply,
  type Reply,
  type RequestOf,
  requestSchema,
} from '../../protocol/index.js';
import type { Caller } from '../format/thread.js';
import type { Settings } from '../settings.js';
import { replyOf, requireRun } from '../state/reply.js';
import { cancel, isOver } from '../state/transitions.js';
import { pageOfMessages } from '../storage/history.js';
import { readThread, updateThread } from '../storage/repository.js';
import { Visit } from '../worker/worker.js';
import { deleteThread } from './delete.js';
import { conclude } from './follow.js';
import { list } from './list.js';
import { resume } from './resume.js';
import { start } from './start.js';

export type AnyReply = Reply | GetReply | ListReply | { threadId: string };

/** Answers one request of a signed-in client. */
export async function serveClient(
  settings: Settings,
  data: unknown,
  caller: Caller,
  send?: (chunk: Chunk) => void,
): Promise<AnyReply> {
  const { uid, token = {} } = caller.auth;
  const visit = new Visit(settings, { uid, caller, send });
  const request = parseRequest(data);
  if (settings.authorize && (await settings.authorize({ uid, token }, request)) !== true) {
    throw new RekindleError({
      status: 'PERMISSION_DENIED',
      reason: 'not-authorized',
      message: 'You may not do this.',
    });
  }
  return dispatch(visit, request);
}

/** Answers a request that the owner's backend makes about a user's thread. It may give the answers that only the server may. */
export async function serveOwner(
  settings: Settings,
  uid: string,
  data: unknown,
  { background = false } = {},
): Promise<AnyReply> {
  const request = parseRequest(data);
  if (request.op === 'start')
    throw invalidArgument('invalid-request', 'Only a signed-in user can start a run.');
  return dispatch(new Visit(settings, { uid }), request, background);
}

let schema: ReturnType<typeof requestSchema> | undefined;

function parseRequest(data: unknown): FlowRequest {
  schema ??= requestSchema();
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const [{ path, message } = { path: [], message: '' }] = parsed.error.issues;
  const problem = path.length > 0 ? `${path.join('.')}: ${message}` : message;
  throw invalidArgument(
    'invalid-request',
    `Invalid request, ${problem.slice(0, 300)}. A request looks like {op: 'start', input}.`,
  );
}

function dispatch(visit: Visit, request: FlowRequest, background = false): Promise<AnyReply> {
  const threadId = 'threadId' in request ? request.threadId : undefined;
  return withLogFields(
    { uid: visit.uid, flow: visit.settings.flow.name, threadId },
    (): Promise<AnyReply> => {
      switch (request.op) {
        case 'start':
          return start(visit, request);
        case 'resume':
          return resume(visit, request, { background });
        case 'get':
          return visit.persist(() => get(visit, request));
        case 'cancel':
          return cancelRun(visit, request);
        case 'delete':
          return deleteThread(visit, request.threadId);
        case 'list':
          return list(visit, request);
      }
    },
  );
}

async function get(visit: Visit, { threadId, runId, cursor }: RequestOf<'get'>): Promise<GetReply> {
  const { thread } = await readThread(visit, threadId);
  const reply = await replyOf(visit, thread, runId);
  return { ...reply, ...(await pageOfMessages(visit, thread, isOver(thread.run), cursor)) };
}

async function cancelRun(visit: Visit, request: RequestOf<'cancel'>): Promise<Reply> {
  let { runId } = request;
  const snapshot = await updateThread(visit, request.threadId, async (thread) => {
    // Fixed by the first look, so that losing a race to a new input does not cancel that one.
    runId = (await requireRun(visit, thread, runId)).id;
    if (runId !== thread.run.id || isOver(thread.run)) return thread;
    if (visit.settings.onFinish) await visit.watchCommit(thread);
    return cancel(thread);
  });
  return conclude(visit, snapshot, runId);
}
