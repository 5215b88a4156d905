import type { Part, ToolRequestPart, ToolResponsePart } from '../messages/message.js';
import type { Approver } from '../protocol/index.js';
import type { JsonSchema, OutputOf, Schema, TypedSchema } from '../schema/schema.js';
import type { Context } from '../steps/scope.js';

/** Without a typed schema the compiler cannot know the shape, so the author's own annotation decides. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Untyped = any;
export type Parsed<S> = S extends TypedSchema ? OutputOf<S> : Untyped;

export interface ToolContext {
  context: Context;
  /** The thread that is being worked on. Absent outside `onCallFlow`. */
  threadId?: string;
  /** The run that is being worked on. Absent outside `onCallFlow`. */
  runId?: string;
  /** Fires when the call times out, or its run is cancelled. */
  abortSignal: AbortSignal;
  /** The same on every attempt at one call, and different between calls. */
  idempotencyKey: string;
  /** Set when the call runs again after `interrupt`. It comes from the client: do not trust it. */
  resumed?: Untyped;
  /** Who approved the call: the user's uid, or the `by` of the server's `resume`. */
  approvedBy?: string;
  /** Stops the call to ask for input. */
  interrupt(metadata?: Record<string, unknown>): never;
}

export type ToolFunction<Input = Untyped, Output = unknown> = (
  input: Input,
  context: ToolContext,
) => Output | Promise<Output>;

export interface MultipartResult<Output = unknown> {
  output?: Output;
  content?: Part[];
}

export interface ToolConfig<
  I extends TypedSchema | undefined = TypedSchema | undefined,
  O extends TypedSchema | undefined = TypedSchema | undefined,
> {
  name: string;
  description?: string;
  inputSchema?: I;
  inputJsonSchema?: JsonSchema;
  outputSchema?: O;
  outputJsonSchema?: JsonSchema;
  metadata?: Record<string, unknown>;
  /** The function returns `{output?, content?}`, with media in `content`. */
  multipart?: boolean;
  /** Whether a person must approve the call before it runs. */
  approval?: boolean | ((input: Parsed<I>, options: { context: Context }) => boolean | Promise<boolean>);
  /** Who may answer this tool's interrupts. Default `user`. */
  approver?: Approver;
  /** Shown with an approval, or with the interrupt of a tool that has no function. */
  requestMetadata?: Record<string, unknown> | ((input: Parsed<I>) => unknown);
  /** Whether a call whose outcome is unknown may simply run again, with the same key. */
  idempotent?: boolean;
  /** Inside `onCallFlow`, the default is the time that the function has left. */
  timeoutSeconds?: number;
  /** Inside `onCallFlow`, an interrupt that is not answered within this time is denied, by itself. */
  expiresInSeconds?: number;
  /**
   * Inside `onCallFlow`, the model is told at once that its call is pending, and the call goes on by itself,
   * whatever the user says next. Only for `ai.defineTool` and catalog tools. Default false.
   */
  detached?: boolean;
  /** Change it when the tool's meaning changes: approvals given to another version are asked again. */
  version?: string | number;
  /** A `user` tool gives way to an `owner` tool of the same name, and may be left to tool search. */
  origin?: 'owner' | 'user';
}

export interface ToolDefinition {
  readonly config: ToolConfig;
  readonly input: Schema | undefined;
  readonly output: Schema | undefined;
  /** Absent when every call interrupts. */
  readonly run: ToolFunction | undefined;
}

export interface Tool<Input = Untyped, Output = Untyped> {
  (input: Input, options?: { context?: Context; abortSignal?: AbortSignal }): Promise<Output>;
  readonly name: string;
  readonly description: string;
  /** @internal */
  readonly definition: ToolDefinition;
  /** Builds a part for `resume.respond`, which answers the interrupt with `output`. */
  respond(
    interrupt: ToolRequestPart,
    output: Output,
    options?: { metadata?: Record<string, unknown> },
  ): ToolResponsePart;
  /** Builds a part for `resume.restart`, which approves the call or runs it again. */
  restart(interrupt: ToolRequestPart, resumed?: unknown, options?: { replaceInput?: Input }): ToolRequestPart;
}
