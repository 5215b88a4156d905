import type { GenerateOptions, MessageInput } from '../loop/options.js';
import type { GenerateResponse, GenerateStream } from '../loop/response.js';
import type { Message, Part } from '../messages/message.js';
import type { InputOf, JsonSchema, MaybeSchema, TypedSchema } from '../schema/schema.js';
import type { Context } from '../steps/scope.js';
import type { Parsed, Untyped } from '../tools/tool.js';

/** What it returns is used as it is, and never read as a template. */
type Computed<Input, Result> = (
  input: Input,
  options: { context: Context; history?: Message[] },
) => Result | Promise<Result>;

/** A string is a Handlebars template. */
export type PromptContent<Input> = string | Part | Part[] | Computed<Input, string | Part | Part[]>;

/** The first argument of `ai.definePrompt`. Generate options given here are the prompt's defaults. */
export interface PromptConfig<I extends MaybeSchema = MaybeSchema, O extends MaybeSchema = MaybeSchema>
  extends Omit<GenerateOptions<O>, 'system' | 'messages' | 'prompt'> {
  /** What `ai.prompt` finds it by. */
  name: string;
  /** Tells apart prompts of one name. */
  variant?: string;
  /** A note for readers. It has no effect, and the model does not see it. */
  description?: string;
  /** The schema that a call's input is checked against, and defaults for its variables. */
  input?: { schema?: I; jsonSchema?: JsonSchema; default?: Record<string, unknown> };
  /** Instructions for the model: a template, parts, or a function of the input. */
  system?: PromptContent<Parsed<I>>;
  /** A template here may use `{{role}}` and `{{history}}`. */
  messages?: string | MessageInput[] | Computed<Parsed<I>, MessageInput[]>;
  /** The user's message: a template, parts, or a function of the input. */
  prompt?: PromptContent<Parsed<I>>;
}

export type PromptInput<I> = I extends TypedSchema ? InputOf<I> : Untyped;

/** The input may be left out only if the prompt needs no variable. */
type PromptArguments<Input> =
  Record<never, never> extends Input
    ? [input?: Input, options?: GenerateOptions]
    : [input: Input, options?: GenerateOptions];

/** Call it with its input to render it and run `generate`. */
export interface Prompt<Input = Untyped, Output = Untyped> {
  (...call: PromptArguments<Input>): Promise<GenerateResponse<Output>>;
  /** The same, with the answer's chunks as they come. */
  stream(...call: PromptArguments<Input>): GenerateStream<Output>;
  /** The options that a call would give to `generate`, with everything rendered into `messages`. */
  render(...call: PromptArguments<Input>): Promise<GenerateOptions & { messages: Message[] }>;
}
