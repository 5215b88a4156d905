import { invalidArgument, RekindleError } from '../../common/errors.js';
import { withLogFields } from '../../common/log.js';
import type { Chunk, FlowRequest, GetReply, ListReply, RenameReply, Reply } from '../../protocol/index.js';
import { parseRequest } from '../../protocol/request-schema.js';
import type { Caller } from '../format/thread.js';
import type { Settings } from '../settings.js';
import { Worker } from '../worker/worker.js';
import { cancelRun } from './cancel.js';
import { deleteThread } from './delete.js';
import { get } from './get.js';
import { list } from './list.js';
import { rename } from './rename.js';
import { withReplacedInput } from './replace.js';
import type { RequestContext } from './request.js';
import { resume } from './resume.js';
import { start } from './start.js';

export type AnyReply = Reply | GetReply | ListReply | RenameReply | { threadId: string };

/** Answers one request of a signed-in client. */
export async function serveClient(
  settings: Settings,
  data: unknown,
  caller: Caller,
  send?: (chunk: Chunk) => void,
): Promise<AnyReply> {
  const { uid, token = {} } = caller.auth;
  const context = { worker: new Worker(settings, uid), caller, send };
  const parsed = parseRequest(data);
  const request = parsed.op === 'start' ? await withReplacedInput(context.worker.repository, parsed) : parsed;
  if (settings.authorize && (await settings.authorize({ uid, token }, request)) !== true) {
    throw new RekindleError({
      status: 'PERMISSION_DENIED',
      reason: 'not-authorized',
      message: 'You may not do this.',
    });
  }
  return dispatch(context, request);
}

/** Answers a request that the owner's backend makes about a user's thread. It may give the answers that only the server may. */
export async function serveOwner(
  settings: Settings,
  uid: string,
  data: unknown,
  { background = false, by }: { background?: boolean; by?: string } = {},
): Promise<AnyReply> {
  const request = parseRequest(data);
  if (request.op === 'start')
    throw invalidArgument('invalid-request', 'The server starts a run with threads(callable).start.');
  if (by !== undefined && (typeof by !== 'string' || by.length > 256))
    throw invalidArgument('invalid-request', '`by` is text of at most 256 characters.');
  return dispatch({ worker: new Worker(settings, uid), by }, request, background);
}

function dispatch(context: RequestContext, request: FlowRequest, background = false): Promise<AnyReply> {
  const threadId = 'threadId' in request ? request.threadId : undefined;
  return withLogFields(
    { uid: context.worker.uid, flow: context.worker.settings.flow.name, threadId },
    (): Promise<AnyReply> => {
      switch (request.op) {
        case 'start':
          return start(context, request);
        case 'resume':
          return resume(context, request, { background });
        case 'get':
          return get(context, request);
        case 'cancel':
          return cancelRun(context, request);
        case 'delete':
          return deleteThread(context, request.threadId);
        case 'rename':
          return rename(context, request);
        case 'list':
          return list(context, request);
      }
    },
  );
}
