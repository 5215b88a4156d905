import {
  type Message,
  type ToolRequestPart,
  type ToolResponsePart,
  toolRequestsOf,
  toolResponsesOf,
} from '../../messages/message.js';
import { denied, notRun, type Outcome, toResponsePart } from '../../steps/outcome.js';
import { runNumberOf } from '../format/ids.js';
import type { Replacement, StoredMessage, Thread } from '../format/thread.js';

// Edit and regenerate: which runs are out of the conversation, and what the model is still told of them.

const MOST_CALLS = 100;
const LONGEST_VALUE = 1000;
const NOTE =
  'The user has taken back part of this conversation, to change it or to get another answer. The calls ' +
  'that follow were made in that part, and were not undone. Do not repeat their effects unless asked to.';

/** A call with its result. */
export interface PastCall {
  request: ToolRequestPart['toolRequest'];
  response: ToolResponsePart;
}

export function isReplaced(thread: Thread, runId: string): boolean {
  return covers(thread, 'runs', runNumberOf(runId));
}

export function isReplacedSegment(thread: Thread, segment: number): boolean {
  return covers(thread, 'segments', segment);
}

function covers({ replaced = [] }: Thread, what: keyof Replacement, number: number): boolean {
  return replaced.some(({ [what]: [first, last] }) => first <= number && number <= last);
}

/** Adds a replacement that reaches to the thread's end, joined with those that it covers or touches. */
export function withReplacement(thread: Thread, { runs, segments }: Replacement): Thread {
  const apart = (thread.replaced ?? []).filter((earlier) => earlier.runs[1] + 1 < runs[0]);
  const next = thread.replaced?.[apart.length];
  const first = Math.min(runs[0], next?.runs[0] ?? runs[0]);
  return { ...thread, replaced: [...apart, { runs: [first, runs[1]], segments }] };
}

/**
 * The calls in a run's messages that took effect or may have, with long values cut short. `cancelled` has
 * the outcomes, by id, of detached calls that the messages still show as pending.
 */
export function effectsOf(messages: Message[], cancelled: Map<unknown, Outcome>): PastCall[] {
  const refusals = [denied(), notRun()].map(({ error }) => error?.message as string);
  return messages.flatMap((message, position) => {
    const requests = new Map(
      toolRequestsOf(messages[position - 1]).map(({ toolRequest }) => [toolRequest.ref, toolRequest]),
    );
    return toolResponsesOf(message).flatMap((told) => {
      const outcome = cancelled.get((told.toolResponse.output as { callId?: unknown } | null)?.callId);
      if (outcome?.error?.reason === 'not-run') return [];
      const { toolResponse, metadata } = outcome ? toResponsePart(told.toolResponse, outcome) : told;
      const { name, ref, output } = toolResponse;
      const error = metadata?.isError && (output as { error: string }).error;
      if (error && refusals.some((refusal) => error.startsWith(refusal))) return [];
      const response: ToolResponsePart = { toolResponse: { name, output: shortened(output) } };
      if (error) response.metadata = { isError: true };
      const input = shortened(metadata?.editedInput ?? requests.get(ref)?.input);
      return { request: { name, input }, response };
    });
  });
}

/**
 * Tells the model of `calls` as one exchange that clients do not see. Results stay results, and are not
 * quoted in the note, where a tool's output would pass for the user's words.
 */
export function tellOfEffects(calls: PastCall[], runNumber: number): StoredMessage[] {
  if (calls.length === 0) return [];
  const told = calls
    .slice(-MOST_CALLS)
    .map((call, index) => ({ ...call, ref: `earlier_${runNumber}_${index}` }));
  const requests = told.map(({ request, ref }) => ({ toolRequest: { ...request, ref } }));
  const responses = told.map(({ response, ref }) => ({
    ...response,
    toolResponse: { ...response.toolResponse, ref },
  }));
  const metadata = { replaced: true };
  return [
    { role: 'user', content: [{ text: NOTE }], metadata },
    { role: 'model', content: requests, metadata },
    { role: 'tool', content: responses, metadata },
  ];
}

function shortened(value: unknown): unknown {
  const text = JSON.stringify(value ?? null);
  if (text.length <= LONGEST_VALUE) return value;
  // Through a buffer, as a slice would keep the whole text in memory.
  return { beginning: Buffer.from(text.slice(0, LONGEST_VALUE / 2)).toString() };
}
