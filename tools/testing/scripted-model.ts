import { failedPrecondition } from '../../functions/kit/common/errors.js';
import type { Part } from '../../functions/kit/messages/message.js';
import type { Usage } from '../../functions/kit/messages/usage.js';
import type {
  Model,
  ModelCallOptions,
  ModelRequest,
  ModelResponse,
} from '../../functions/kit/models/model.js';

/** One answer of a scripted model. */
export interface ScriptedReply {
  /** A list is streamed item by item. */
  text?: string | string[];
  /** Given as a reasoning part. */
  reasoning?: string;
  /** The tools that it calls, in one round. */
  calls?: { name: string; args?: unknown }[];
  /** Why it stopped, such as `length`. */
  finishReason?: ModelResponse['finishReason'];
  /** The tokens to report. */
  usage?: Partial<Usage>;
}

type Answer = string | ScriptedReply | Error;

/** A string is a text answer, and an error is thrown. A function may assert on the request first. */
export type ScriptedStep = Answer | ((request: ModelRequest) => Answer | Promise<Answer>);

/** What `scriptedModel` gives. Pass it as `model`. */
export interface ScriptedModel extends Model {
  /** Gives the script's next step. The loop calls it. */
  generate(request: ModelRequest, options: ModelCallOptions): Promise<ModelResponse>;
  /** Each request as it was when it came. */
  readonly requests: ModelRequest[];
  /** Adds steps to the end of the script. */
  script(...steps: ScriptedStep[]): void;
  /** Throws if a request had no step, a step's function threw, or a step is still unused. */
  assertDone(): void;
}

/**
 * A model that gives one step for each request, in order.
 *
 * @example
 * const model = scriptedModel([{ calls: [{ name: 'refund', args: { id: 'A-1042' } }] }, 'Refunded.']);
 * const ai = rekindle({ model });
 */
export function scriptedModel(script: ScriptedStep[] = [], { name = 'scripted' } = {}): ScriptedModel {
  const steps = [...script];
  const requests: ModelRequest[] = [];
  // Kept for `assertDone`, as the flow under test may catch what a model throws.
  const failures: unknown[] = [];

  async function nextAnswer(request: ModelRequest): Promise<Answer> {
    const step = steps.shift();
    if (step !== undefined) return typeof step === 'function' ? step(request) : step;
    const last = JSON.stringify(request.messages.at(-1)).slice(0, 500);
    throw failedPrecondition(
      'unexpected-step',
      `The script has no step for request ${requests.length}, which ends with ${last}`,
    );
  }

  return {
    name,
    info: { supports: { tools: true, toolChoice: true, media: true } },
    requests,
    async generate(request: ModelRequest, { sendChunk }: ModelCallOptions): Promise<ModelResponse> {
      requests.push({ ...request, messages: structuredClone(request.messages) });
      const answer = await nextAnswer(request).catch((error: unknown) => {
        failures.push(error);
        throw error;
      });
      if (answer instanceof Error) throw answer;
      return reply(typeof answer === 'string' ? { text: answer } : answer, sendChunk);
    },
    script: (...more) => void steps.push(...more),
    assertDone(): void {
      if (failures.length > 0) throw failures[0];
      if (steps.length > 0) throw new Error(`${steps.length} scripted step(s) were never asked for.`);
    },
  };
}

function reply(
  { text = [], reasoning, calls = [], finishReason, usage }: ScriptedReply,
  sendChunk: ModelCallOptions['sendChunk'],
): ModelResponse {
  const thoughts: Part[] = reasoning ? [{ reasoning }] : [];
  const pieces = [text].flat();
  for (const part of [...thoughts, ...pieces.map((piece) => ({ text: piece }))])
    sendChunk({ content: [part] });
  const content: Part[] = [
    ...thoughts,
    ...(pieces.length > 0 ? [{ text: pieces.join('') }] : []),
    ...calls.map(({ name, args = {} }) => ({ toolRequest: { name, input: args } })),
  ];
  return { message: { role: 'model', content }, finishReason, usage };
}
