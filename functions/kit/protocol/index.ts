import * as z from 'zod';
import { STATUSES } from '../common/errors.js';
import type { Message } from '../messages/message.js';

/**
 * The wire protocol of `onCallFlow`. Requests are parsed with these schemas; replies are typed by them.
 * Each is a function, so that importing builds none.
 */

// Mobile SDKs send null for a field that was left out.
const optional = <S extends z.ZodType>(schema: S) =>
  schema
    .nullable()
    .transform((value): z.output<S> | undefined => value ?? undefined)
    .optional();

const id = () => z.string().regex(/^[A-Za-z0-9][\w-]{0,127}$/, 'must be an id from an earlier reply');
const cursor = () => optional(z.string().max(256));
const runStatus = () => z.enum(['done', 'interrupted', 'running', 'failed', 'cancelled']);

const answerSchema = () =>
  z.strictObject({
    id: id(),
    approve: optional(z.boolean()),
    /** With `approve: true` on an `approval`: the edited arguments. */
    input: optional(z.unknown()),
    /** With `approve: true` on an `input`: what the tool gets as `ctx.resumed`. */
    metadata: optional(z.unknown()),
    reason: optional(z.string().max(10_000)),
    output: z.unknown().optional(),
  });

export const requestSchema = () =>
  z.discriminatedUnion('op', [
    z.strictObject({
      op: z.literal('start'),
      input: z.unknown().optional(),
      threadId: optional(id()),
      requestId: optional(z.string().min(1).max(256)),
      background: optional(z.boolean()),
    }),
    z.strictObject({
      op: z.literal('resume'),
      threadId: id(),
      runId: optional(id()),
      answers: optional(z.array(answerSchema()).max(1000)),
      retry: optional(z.boolean()),
    }),
    z.strictObject({ op: z.literal('get'), threadId: id(), runId: optional(id()), cursor: cursor() }),
    z.strictObject({ op: z.literal('cancel'), threadId: id(), runId: optional(id()) }),
    z.strictObject({ op: z.literal('delete'), threadId: id() }),
    z.strictObject({ op: z.literal('list'), status: optional(runStatus()), cursor: cursor() }),
  ]);

const interruptSchema = () =>
  z.object({
    id: id(),
    kind: z.enum(['approval', 'input', 'uncertain']),
    approver: z.enum(['user', 'server']),
    tool: z.string(),
    /** The `ref` of the call in `messages`, and its `id` in `tool` chunks. */
    ref: z.string().optional(),
    input: z.unknown(),
    metadata: z.unknown().optional(),
    /** What an answer's `output` must match. */
    answerSchema: z.record(z.string(), z.unknown()).optional(),
    /** Why the last answer to this call could not be used. */
    problem: z.string().optional(),
    expiresAt: z.iso.datetime(),
  });

export const replySchema = () =>
  z.object({
    threadId: id(),
    runId: id(),
    status: runStatus(),
    output: z.unknown().optional(),
    interrupts: z.array(interruptSchema()),
    error: z
      .object({
        status: z.enum(STATUSES),
        reason: z.string(),
        message: z.string(),
        retryable: z.boolean(),
        retryAfterSeconds: z.number().optional(),
      })
      .optional(),
    usage: z.object({ inputTokens: z.number(), outputTokens: z.number(), totalTokens: z.number() }),
  });

export const listReplySchema = () =>
  z.object({
    threads: z.array(
      z.object({ threadId: id(), status: runStatus(), title: z.string(), updatedAt: z.iso.datetime() }),
    ),
    cursor: z.string().optional(),
  });

export const chunkSchema = () =>
  z.discriminatedUnion('type', [
    z.object({ type: z.literal('run'), threadId: id(), runId: id() }),
    z.object({ type: z.literal('text'), text: z.string() }),
    z.object({
      type: z.literal('tool'),
      id: z.string(),
      name: z.string(),
      state: z.enum(['running', 'done', 'failed', 'denied']),
      input: z.unknown().optional(),
      output: z.unknown().optional(),
    }),
    z.object({ type: z.literal('data'), data: z.unknown() }),
    /** Drop the last `length` UTF-16 code units of text: the model call that sent them is made again. */
    z.object({ type: z.literal('reset'), length: z.number() }),
  ]);

export type Answer = z.output<ReturnType<typeof answerSchema>>;
export type FlowRequest = z.output<ReturnType<typeof requestSchema>>;
export type RequestOf<Op extends FlowRequest['op']> = Extract<FlowRequest, { op: Op }>;
export type RunStatus = z.output<ReturnType<typeof runStatus>>;
export type Interrupt = z.output<ReturnType<typeof interruptSchema>>;
export type Reply<Output = unknown> = Omit<z.output<ReturnType<typeof replySchema>>, 'output'> & {
  output?: Output;
};
export type RunError = NonNullable<Reply['error']>;
/** `messages` is oldest first; `cursor` fetches the ones before them. */
export type GetReply<Output = unknown> = Reply<Output> & { messages: Message[]; cursor?: string };
export type ListReply = z.output<ReturnType<typeof listReplySchema>>;
export type Chunk = z.output<ReturnType<typeof chunkSchema>>;
