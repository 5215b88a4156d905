import assert from 'node:assert/strict';
import { type Message, type MessageMetadata, type ModelResponse, type Part, RekindleError } from 'rekindle';
import { googleAI } from 'rekindle/gemini';
import type { GeminiStandIn } from '../../gemini-stand-in/index.js';
import { describeCitation, type Expected, ignoringTextBreaks, type Summary } from './expect.js';
import type { Recording } from './recordings.js';

const QUESTION: Message = { role: 'user', content: [{ text: 'Go on.' }] };

/** Plays a recorded response to the adapter, then has it send the answer back. Throws on any difference. */
export async function checkResponse(
  recording: Recording,
  expected: Expected,
  standIn: GeminiStandIn,
): Promise<void> {
  const model = googleAI({ apiKey: 'conformance-key', baseUrl: standIn.baseUrl }).model(recording.model);
  const streamed: Part[] = [];
  const ask = (messages: Message[], streamingRequested: boolean): Promise<ModelResponse> =>
    model.generate(
      { messages, tools: [], config: {} },
      {
        abortSignal: AbortSignal.timeout(30_000),
        streamingRequested,
        sendChunk: ({ content }) => streamed.push(...content),
      },
    );

  standIn.script({ raw: recording });
  const response = await ask([QUESTION], recording.stream).catch((error: Error) => error);
  if (expected.kind === 'error') return checkError(response, expected);
  if (response instanceof Error) throw response;
  if (expected.kind === 'blocked') return assert.equal(response.finishReason, 'blocked');

  const content: Part[] = JSON.parse(JSON.stringify(response.message?.content ?? []));
  assert.deepEqual(summarise(content, response), expected.summary);
  if (recording.stream) assert.equal(summarise(streamed, response).text, expected.summary.text);
  checkCitations(response.message?.metadata ?? {}, expected);

  const results = expected.summary.calls.map(({ name }) => ({ toolResponse: { name, output: 1 } }));
  standIn.script('Done.');
  await ask(
    [
      QUESTION,
      { role: 'model', content },
      results.length > 0 ? { role: 'tool', content: results } : QUESTION,
    ],
    false,
  );
  const returned = standIn.requests.at(-1)?.body.contents.find(({ role }) => role === 'model')?.parts ?? [];
  assert.deepEqual(ignoringTextBreaks(returned), ignoringTextBreaks(expected.parts));
}

function checkCitations(
  { sources = [], searchSuggestions }: MessageMetadata,
  expected: Expected & { kind: 'answer' },
): void {
  const { text } = expected.summary;
  assert.equal(searchSuggestions, expected.searchSuggestions);
  const found = sources.flatMap(({ url, passage, citations }) =>
    citations.map(({ start, end, text: quoted }) => {
      assert.equal(text.slice(start, end), quoted);
      return describeCitation(url ?? passage, Buffer.byteLength(text.slice(0, start)), quoted);
    }),
  );
  // Recitations quote nothing, so only grounded answers can be compared.
  if (expected.citations.length > 0) assert.deepEqual([...new Set(found)].sort(), expected.citations);
}

function checkError(error: unknown, expected: Expected & { kind: 'error' }): void {
  assert(error instanceof RekindleError, 'A typed error was expected.');
  assert.equal(error.retryable, expected.retryable);
  assert.equal(error.retryAfterSeconds, expected.retryAfterSeconds);
  if (expected.status) assert.equal(error.status, expected.status);
  assert.doesNotMatch(error.message, /@type|Invalid API key:/);
}

function summarise(content: Part[], { finishReason, usage }: ModelResponse): Summary {
  return {
    text: content.map((part) => part.text ?? '').join(''),
    reasoning: content.map((part) => part.reasoning ?? '').join(''),
    calls: content.flatMap(({ toolRequest: call }) => (call ? [{ name: call.name, input: call.input }] : [])),
    finishReason: finishReason as string,
    usage: usage as Summary['usage'],
  };
}
