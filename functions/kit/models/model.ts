import type { Message, Part } from '../messages/message.js';
import type { Usage } from '../messages/usage.js';
import type { JsonSchema } from '../schema/schema.js';
import type { Context } from '../steps/scope.js';

export type ModelConfig = Record<string, unknown>;
export type ToolChoice = 'auto' | 'required' | 'none';
export type ModelFinishReason = 'stop' | 'length' | 'blocked' | 'other' | 'unknown';

/** A tool as its author wrote it. Fitting the name and schema to a service is the adapter's job. */
export interface ToolDeclaration {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

export interface ModelRequest {
  /** Each message with tool requests is followed by one `tool` message that answers them, in order. */
  messages: Message[];
  tools: ToolDeclaration[];
  toolChoice?: ToolChoice;
  /** The final answer must be JSON, of this schema if there is one. */
  output?: { schema?: JsonSchema };
  config: ModelConfig;
  /** Always set for middleware, and never for a model. It is not enumerable. */
  readonly context?: Context;
}

export interface ModelResponse {
  /** Absent or empty when the model said nothing. The loop gives each tool request a unique `ref`. */
  message?: Message;
  finishReason?: ModelFinishReason;
  finishMessage?: string;
  usage?: Partial<Usage>;
  /** The model that really answered, as names get rerouted. */
  modelVersion?: string;
}

export interface ModelCallOptions {
  abortSignal: AbortSignal;
  /** Whether anyone listens to `sendChunk`. */
  streamingRequested: boolean;
  sendChunk(chunk: { content: Part[] }): void;
  /** Takes the attempt's usage so far, which counts if it then fails. Without it, that is estimated. */
  reportUsage?(usage: Partial<Usage>): void;
}

export interface ModelSupports {
  tools?: boolean;
  toolChoice?: boolean;
  media?: boolean;
  [feature: string]: unknown;
}

export interface Model {
  /** `provider/name`. */
  readonly name: string;
  readonly info: { readonly supports: ModelSupports };
  /** Defaults for the request's `config`. */
  readonly config?: ModelConfig;
  /**
   * Makes one attempt. The loop retries a `RekindleError` that is `retryable`, and waits its
   * `retryAfterSeconds`. Absent on a bare reference, which the plugin of its provider resolves.
   */
  readonly generate?: (request: ModelRequest, options: ModelCallOptions) => Promise<ModelResponse>;
}

export type ResolvedModel = Model & Required<Pick<Model, 'generate'>>;

/** Serves the models named `<name>/…`. */
export interface Plugin {
  readonly name: string;
  model(name: string): ResolvedModel;
}
