import type { Functions } from 'firebase/functions';
import type {
  Answer,
  GetReply,
  ListReply,
  Reply,
  RequestOf,
  RunStatus,
} from '../functions/kit/protocol/index.js';
import { chunkStream, type Streamed } from './chunk-stream.js';
import { clientTools, type ToolHandlers } from './client-tools.js';
import { type ConnectionOptions, connect, type Listeners } from './connection.js';
import { followRun } from './follow-run.js';
import type { RequestError } from './request-error.js';

/** A flow, or what `onCallFlow` made of it. Only its type is used. */
export interface TypedFlow {
  readonly '~types'?: { input: unknown; output: unknown };
}
export type FlowInput<F extends TypedFlow> = NonNullable<F['~types']>['input'];
export type FlowOutput<F extends TypedFlow> = NonNullable<F['~types']>['output'];

/** Any reply will do. Without `runId` it means the thread's latest run. */
export interface RunRef {
  threadId: string;
  runId?: string;
}

export interface FlowClientOptions extends ConnectionOptions {
  /** Tools that run on this device, by name. What a handler returns answers its call. */
  tools?: ToolHandlers;
}

export interface Approval {
  /** Replaces the call's arguments. */
  input?: unknown;
  /** Reaches the tool as `ctx.resumed`. */
  metadata?: unknown;
}

export interface SendOptions extends Listeners {
  /** The thread to continue. A new one by default. */
  threadId?: string;
  /** Sending one id again gives the first run's reply. Made for you by default. */
  requestId?: string;
  /** Resolve as soon as the run is queued. Needs `onFlowTasks` on the server. */
  background?: boolean;
}

/** Methods that advance a run resolve when it is done, failed or cancelled, or waits for a person. */
export interface FlowClient<Input = unknown, Output = unknown> {
  send(input: Input, options?: SendOptions): Promise<Reply<Output>>;
  stream(input: Input, options?: Omit<SendOptions, 'onChunk'>): Streamed<Reply<Output>>;
  approve(run: RunRef, interruptId: string, options?: Listeners & Approval): Promise<Reply<Output>>;
  deny(run: RunRef, interruptId: string, options?: Listeners & { reason?: string }): Promise<Reply<Output>>;
  /** Gives an `input` interrupt its result. */
  answer(run: RunRef, interruptId: string, output: unknown, options?: Listeners): Promise<Reply<Output>>;
  /** Carries a run on: with several `answers` at once, with `retry` after a failure, or as it is. */
  resume(run: RunRef, options?: Listeners & { answers?: Answer[]; retry?: boolean }): Promise<Reply<Output>>;
  cancel(run: RunRef): Promise<Reply<Output>>;
  /** Where the run stands, with the thread's messages. Changes nothing. */
  get(run: RunRef, options?: { cursor?: string; signal?: AbortSignal }): Promise<GetReply<Output>>;
  list(options?: { status?: RunStatus; cursor?: string }): Promise<ListReply>;
  /** Resolves once the thread is gone, also if it already was. */
  delete(thread: { threadId: string }): Promise<void>;
}

/** A client for the function called `name`. Give the type of its export to check input and output. */
export function flowClient<F extends TypedFlow = TypedFlow>(
  functions: Functions,
  name: string,
  clientOptions: FlowClientOptions = {},
): FlowClient<FlowInput<F>, FlowOutput<F>> {
  type Client = FlowClient<FlowInput<F>, FlowOutput<F>>;
  const connection = connect(functions, name, clientOptions);
  const answerOnDevice = clientTools(clientOptions);

  const send: Client['send'] = (input, options = {}) => {
    const { threadId, requestId = newRequestId(), background } = options;
    const request: RequestOf<'start'> = { op: 'start', input, threadId, requestId, background };
    return followRun(connection, answerOnDevice, request, options);
  };
  const resume: Client['resume'] = ({ threadId, runId }, options = {}) => {
    const { answers, retry } = options;
    return followRun(connection, answerOnDevice, { op: 'resume', threadId, runId, answers, retry }, options);
  };

  return {
    send,
    resume,
    stream: (input, options) => chunkStream((onChunk) => send(input, { ...options, onChunk })),
    approve: (run, id, { input, metadata, ...listeners } = {}) =>
      resume(run, { ...listeners, answers: [{ id, approve: true, input, metadata }] }),
    deny: (run, id, { reason, ...listeners } = {}) =>
      resume(run, { ...listeners, answers: [{ id, approve: false, reason }] }),
    answer: (run, id, output, listeners) =>
      resume(run, { ...listeners, answers: [{ id, output: output ?? null }] }),
    cancel: ({ threadId, runId }) => connection(() => ({ op: 'cancel', threadId, runId })),
    get: ({ threadId, runId }, { cursor, signal } = {}) =>
      connection(() => ({ op: 'get', threadId, runId, cursor }), { signal }),
    list: ({ status, cursor } = {}) => connection(() => ({ op: 'list', status, cursor })),
    async delete({ threadId }) {
      await connection(() => ({ op: 'delete', threadId })).catch((error: RequestError) => {
        // Without a reason, it is the function that was not found.
        if (error.code !== 'not-found' || !error.reason) throw error;
      });
    },
  };
}

/** Unique among one user's requests, and no secret. React Native has no `crypto`. */
function newRequestId(): string {
  return [Date.now(), Math.random(), Math.random()].map((n) => n.toString(36).replace('0.', '')).join('-');
}
