import { rekindle } from 'rekindle';
import { scriptedModel, testFlow } from 'rekindle/testing';
import { expect, test } from 'vitest';
import { withGemini } from '../../support/gemini.js';

const PROMPT = 'word '.repeat(800);
const usage = { promptTokenCount: 700, candidatesTokenCount: 30 };
const asking = (ai, options) =>
  ai.defineFlow('ask', async () => (await ai.generate({ prompt: PROMPT, maxRetries: 0, ...options })).text);

test.each([
  ['a malformed call', { finishReason: 'MALFORMED_FUNCTION_CALL', usage }, 730, 730],
  ['a stream that is cut', { text: 'a b c', usage, fault: { kind: 'end' } }, 730, 730],
  [
    'a stream that is cut, with no usage',
    { text: ['x'.repeat(2000)], usage: {}, fault: { kind: 'reset' } },
    1500,
    1550,
  ],
  ['an unreadable response', { raw: { body: '<html>' } }, 1000, 1050],
  ['a request that is turned away', { error: { code: 503 } }, 0, 0],
])('a run that fails on %s counts what it cost', async (_name, step, least, most) => {
  const { ai } = await withGemini([step]);
  const reply = await testFlow(asking(ai)).start();
  expect(reply.status).toBe('failed');
  expect(reply.usage.totalTokens).toBeGreaterThanOrEqual(least);
  expect(reply.usage.totalTokens).toBeLessThanOrEqual(most);
});

test('an attempt that is retried counts beside the one that succeeds', async () => {
  const { ai } = await withGemini([
    { finishReason: 'MALFORMED_RESPONSE', usage },
    { text: 'ok', usage },
  ]);
  const reply = await testFlow(asking(ai, { maxRetries: 1 })).start();
  expect(reply).toMatchObject({ output: 'ok', usage: { totalTokens: 1460 } });
});

test('an answer for which the service gives no count is counted by estimate', async () => {
  const { ai } = await withGemini([{ text: ['x'.repeat(400)], usage: {} }]);
  expect((await testFlow(asking(ai)).start()).usage).toMatchObject({
    inputTokens: expect.closeTo(1000, -1),
    outputTokens: expect.closeTo(100, -1),
  });
});

test("an app's own model that reports no usage spends none of the budget", async () => {
  const reply = await testFlow(asking(rekindle({ model: scriptedModel(['Free.']) }))).start();
  expect(reply.usage.totalTokens).toBe(0);
});

test('an aborted attempt counts at once and once only, though the model ignores the abort', async () => {
  const controller = new AbortController();
  const ai = rekindle();
  let answer: (response: object) => void;
  const model = ai.defineModel({ name: 'deaf' }, (_request, { sendChunk }) => {
    sendChunk({ content: [{ text: 'x'.repeat(2000) }] });
    controller.abort();
    return new Promise((resolve) => {
      answer = resolve;
    });
  });
  const flow = ai.defineFlow('ask', async () => {
    await ai.generate({ model, prompt: PROMPT, abortSignal: controller.signal }).catch(() => {});
    await ai.run('later', () => answer({ usage: { totalTokens: 9000 } }));
  });
  expect((await testFlow(flow).start()).usage.totalTokens).toBeCloseTo(1500, -1);
});
