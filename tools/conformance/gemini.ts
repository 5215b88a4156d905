import { setImmediate as nextTurn } from 'node:timers/promises';
import { startGeminiStandIn } from '../gemini-stand-in/index.js';
import { checkResponse } from './gemini/check-response.js';
import { expectationOf } from './gemini/expect.js';
import { type Recording, readRecordings } from './gemini/recordings.js';
import type { Shortfall, SuiteReport } from './report.js';

export async function run(dataDir: string): Promise<SuiteReport> {
  const recordings = readRecordings(dataDir);
  const responses = await playResponses(recordings);
  const accepted = recordings.filter(({ request, status }) => request && status === 200);
  const refused = await playRequests(accepted, recordings);
  const shortfalls = [...responses.shortfalls, ...refused];
  return {
    title: 'Recorded Gemini traffic',
    counts: {
      ...responses.counts,
      'requests that Gemini accepted': accepted.length,
      'accepted by the stand-in': accepted.length - refused.length,
    },
    shortfalls,
    ok: accepted.length > 0 && shortfalls.length === 0,
  };
}

async function playResponses(recordings: Recording[]): Promise<Pick<SuiteReport, 'counts' | 'shortfalls'>> {
  const shortfalls: Shortfall[] = [];
  const right = { answer: 0, blocked: 0, error: 0 };
  let signatures = 0;
  let citations = 0;
  let unhandled = 0;
  for (const recording of recordings) {
    const { name } = recording;
    const onUnhandled = (error: unknown): void => {
      unhandled++;
      shortfalls.push({ name, reason: `Unhandled rejection: ${error}` });
    };
    const standIn = await startGeminiStandIn({ script: [], serveAnyModel: true });
    process.on('unhandledRejection', onUnhandled);
    try {
      const expected = expectationOf(recording);
      await checkResponse(recording, expected, standIn);
      right[expected.kind]++;
      if (expected.kind === 'answer') {
        signatures += expected.parts.filter((part) => part.thoughtSignature).length;
        citations += expected.citations.length;
      }
    } catch (error) {
      shortfalls.push({ name, reason: String(error).replace(/\s+/g, ' ').slice(0, 300) });
    }
    await standIn.close();
    await nextTurn();
    process.off('unhandledRejection', onUnhandled);
  }
  const counts = {
    responses: recordings.length,
    'of them given a missing final blank line': recordings.filter(({ unclosed }) => unclosed).length,
    'right text, calls and usage': right.answer,
    'rightly blocked': right.blocked,
    'right typed error': right.error,
    'signatures sent back in place': signatures,
    'citations at the right text': citations,
    'unhandled rejections': unhandled,
  };
  return { counts, shortfalls };
}

/** The stand-in knows only the signatures that a recorded response issued, so it checks those too. */
async function playRequests(accepted: Recording[], all: Recording[]): Promise<Shortfall[]> {
  const issued = all.map(({ body }) => body).join('\n');
  const standIn = await startGeminiStandIn({
    script: [{ raw: { body: issued } }],
    respond: () => 'Fine.',
    serveAnyModel: true,
  });
  const post = async (model: string, request: object | undefined): Promise<string | undefined> => {
    const response = await fetch(`${standIn.baseUrl}/v1beta/models/${model}:generateContent`, {
      method: 'POST',
      headers: { 'x-goog-api-key': 'conformance-key' },
      body: JSON.stringify(request),
    });
    const text = await response.text();
    return response.ok ? undefined : JSON.parse(text).error.message;
  };
  const refused: Shortfall[] = [];
  try {
    await post('gemini-3.8-flash', { contents: [{ parts: [{ text: 'Issue the recorded signatures.' }] }] });
    for (const { name, model, request } of accepted) {
      const reason = await post(model, request);
      if (reason) refused.push({ name, reason });
    }
  } finally {
    await standIn.close();
  }
  return refused;
}
