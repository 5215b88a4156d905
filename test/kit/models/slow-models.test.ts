import { rekindle } from 'rekindle';
import { fromAiSdk } from 'rekindle/ai-sdk';
import { expect, onTestFinished, test } from 'vitest';
import { withService } from '../../support/ai-sdk-services.js';
import { withGemini } from '../../support/gemini.js';

/** Shortens the 300 s for which Node's fetch waits in silence. It then gives up within a second or so. */
async function makeFetchImpatient() {
  await fetch('data:,');
  const key = Symbol.for('undici.globalDispatcher.1');
  const usual = globalThis[key];
  globalThis[key] = new usual.constructor({ headersTimeout: 1, bodyTimeout: 1 });
  onTestFinished(() => {
    globalThis[key] = usual;
  });
}

test("a model may be silent for longer than Node's fetch waits, and other requests may not", async () => {
  await makeFetchImpatient();
  const delayMs = 2000;
  const gemini = await withGemini({
    respond: ({ stream }) => ({ text: 'Late.', ...(stream ? { chunkDelayMs: delayMs } : { delayMs }) }),
  });
  const silent = await withGemini({ respond: () => ({ delayMs: 600_000 }) });
  const claude = await withService('anthropic 7', [{ text: 'Late.', delayMs }]);
  const options = { prompt: 'hi', maxRetries: 0 };

  const [other, ...answers] = await Promise.all([
    fetch(`${silent.standIn.baseUrl}/v1beta/models/gemini-3.8-flash:generateContent`, {
      method: 'POST',
      headers: { 'x-goog-api-key': 'key' },
      body: JSON.stringify({ contents: [{ role: 'user', parts: [{ text: 'hi' }] }] }),
    }).catch((error) => error.cause.code),
    gemini.ai.generate(options),
    gemini.ai.generateStream(options).response,
    rekindle({ model: fromAiSdk(claude.model) }).generate(options),
  ]);
  expect(other).toBe('UND_ERR_HEADERS_TIMEOUT');
  expect(answers.map(({ text }) => text)).toEqual(['Late.', 'Late.', 'Late.']);
});

test('an AI SDK model that hangs ends at its timeoutSeconds, by name', async () => {
  const doGenerate = ({ abortSignal }) =>
    new Promise((_resolve, reject) => abortSignal.addEventListener('abort', reject));
  const hanging = { specificationVersion: 'v4', provider: 'p', modelId: 'sleepy', doGenerate, doStream() {} };
  const ai = rekindle({ model: fromAiSdk(hanging, { timeoutSeconds: 0.01 }), maxRetries: 0 });
  await expect(ai.generate('hi')).rejects.toMatchObject({
    reason: 'model-timeout',
    message: expect.stringContaining('"sleepy"'),
  });
});
