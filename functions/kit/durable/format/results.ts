import type { RekindleErrorOptions } from '../../common/errors.js';
import type { Json } from '../../common/json.js';
import type { Message, Part } from '../../messages/message.js';
import type { Usage } from '../../messages/usage.js';
import type { InterruptKind } from '../../protocol/index.js';

/** An error as JSON, so that a replay can throw it again. A `RekindleError` is the one with a `reason`. */
export type RecordedError =
  | ({ name?: undefined; reason: string } & Omit<RekindleErrorOptions, 'cause'>)
  | { name: string; reason?: undefined; message: string; fields: Record<string, Json>; stack?: string };

/** One answer of the model. */
export interface Turn {
  /** Absent when the model said nothing. */
  message?: Message;
  finishReason: 'stop' | 'length' | 'max-turns' | 'other' | 'unknown';
  finishMessage?: string;
  usage: Usage;
  model: string;
  modelVersion?: string;
}

/** How a call ended. */
export interface RecordedOutcome {
  output?: Json;
  content?: Part[];
  error?: RecordedError;
  /** The error came out of the call's own code, which may have done some of its work first. */
  thrown?: boolean;
  editedInput?: Json;
}

/** What a tool's schema made of a call's arguments. A second parse could give another default, or refuse a time that has passed. */
export interface ParsedArguments {
  /** Of the tool and the arguments, for which alone it holds. */
  fingerprint: string;
  /** Absent if the schema changed nothing. */
  value?: Json;
}

/** What a call needs from a person before it can go on. It is stored under the name `question`. */
export interface InterruptRequest {
  kind: InterruptKind;
  metadata?: Json;
  /** The arguments that it is about, if they are no longer the call's own. */
  editedInput?: Json;
  /** The call's own code raised it, and so has run that far. */
  fromTool?: boolean;
  /** Why the last answer could not be used. */
  problem?: string;
  /** Kept from clients. With it, an `output` is not the call's result: the call runs again, and gets both. */
  state?: Json;
  /** What such an answer must match. */
  schema?: Record<string, unknown>;
  /** The result of a tool that exists only until the user has connected. */
  outputIfGone?: Json;
}

/** What a person answered to an interrupt. */
export type RecordedAnswer =
  | { type: 'approve'; input?: Json; metadata?: Json }
  | { type: 'deny'; reason?: string }
  | { type: 'output'; output: Json };

interface ResultFields {
  /** A model call that answered. */
  turn: Turn;
  /** A model call that failed. */
  error: RecordedError;
  /** A call that ended. */
  outcome: RecordedOutcome;
  /** A call whose interrupt was handed to the flow's code. */
  question: InterruptRequest;
}

/** The one field that is present is the tag. The others are declared absent, so that any can be tested. */
type ResultOf<Tag extends keyof ResultFields> = Pick<ResultFields, Tag> & {
  [Other in Exclude<keyof ResultFields, Tag>]?: undefined;
};

/** What a step gave to the code that took it. */
export type StepResult =
  | ResultOf<'turn'>
  | ResultOf<'error'>
  | ResultOf<'outcome'>
  | (ResultOf<'question'> & { idempotencyKey?: string });
