import { expect, test } from 'vitest';
import { call, withGemini } from '../../support/gemini.js';
import { chatFlow, deploy, payTool, textsIn } from './harness.js';

test('a resumed flow stays on the model that made the call', async () => {
  const { ai, requests } = await withGemini([call('pay', { amount: 5 }), 'Paid.']);
  const { pay } = payTool(ai);
  const { user } = await deploy(chatFlow(ai, [pay], { model: 'googleai/gemini-3.8-flash' }));
  const paused = await user.start('Pay');
  const redeployed = await deploy(chatFlow(ai, [pay], { model: 'googleai/gemini-4-hydrogen' }), {}, user.uid);
  await redeployed.user.answer(paused);
  expect(requests[1].model).toBe('gemini-3.8-flash');
});

test('a failed run does not send a message that the model blocked ever again', async () => {
  const { ai, requests } = await withGemini([{ blockReason: 'SAFETY' }, 'Hello.']);
  const { user } = await deploy(chatFlow(ai));
  const failed = await user.start('Something awful');
  await user.start('Hi', { threadId: failed.threadId });
  expect(failed.error).toMatchObject({ reason: 'blocked', retryable: false });
  expect(textsIn(requests[1])).toEqual(['Hi']);
  expect((await user.get(failed)).messages).toHaveLength(3);
});

test('a stream takes back the text of a model call that is retried', async () => {
  const { ai } = await withGemini([{ text: ['Half ', 'a'], fault: { kind: 'error' } }, 'Whole\u2028answer']);
  const { chunks, reply } = await (await deploy(chatFlow(ai))).user.stream({ op: 'start', input: 'Hi' });
  expect(chunks.filter(({ type }) => type === 'reset')).toHaveLength(1);
  const shown = chunks.reduce(
    (text, chunk) => (chunk.type === 'reset' ? text.slice(0, -chunk.length) : text + (chunk.text ?? '')),
    '',
  );
  expect([shown, reply.output]).toEqual(Array(2).fill('Whole\u2028answer'));
});
