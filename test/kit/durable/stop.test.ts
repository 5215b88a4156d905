import { testFlow } from 'rekindle/testing';
import { expect, test } from 'vitest';
import { controlClock, createApp, delay, settled } from './controlled-clock.js';
import { textsOf } from './support.js';

controlClock();

const QUESTION = 'one two three four five six seven eight nine ten';

function chatAfterLookUp(options = {}) {
  const { ai, model } = createApp();
  model.msPerWord = 1000;
  const flow = ai.defineFlow('chat', async (input) => {
    await ai.run('look-up', () => delay(input.lookUpMs ?? (typeof input === 'string' ? 9000 : 1)));
    return (await ai.chat().send(input.text ?? input)).text;
  });
  const user = testFlow(flow, options);
  /** Starts a run and cancels it. `reply` is the start's. */
  async function stop(input, afterMs) {
    const reply = user.start(input);
    await settled(delay(afterMs));
    const { threadId } = user.chunks.findLast(({ type }) => type === 'run');
    await settled(user.request({ op: 'cancel', threadId }));
    return { threadId, reply };
  }
  return { user, model, stop };
}

test.each([
  ['while the model writes', QUESTION],
  ['just before the model is done', 'one'],
])('Stop %s keeps the message and the streamed text, for the user and the model', async (_, text) => {
  const { user, model, stop } = chatAfterLookUp();
  const { threadId, reply } = await stop({ text }, 1500);
  const { status, usage } = await settled(reply);
  const streamed = user.chunks.flatMap((chunk) => chunk.text ?? []).join('');

  expect([status, usage.totalTokens > 0]).toEqual(['cancelled', true]);
  expect(streamed).toMatch(/^re: one/);
  expect(user.chunks.map(({ type }) => type)).not.toContain('reset');
  expect(textsOf(await user.get(threadId))).toEqual([text, streamed]);
  await settled(user.start({ text: 'go on' }, { threadId }));
  expect(textsOf({ messages: model.requests.at(-1) })).toEqual([text, streamed, 'go on']);
});

test('Stop before the chat has the input still shows it, and the model never sees it', async () => {
  const { user, model, stop } = chatAfterLookUp();
  const { threadId, reply } = await stop('secret', 100);
  await settled(reply);
  await settled(user.start({ text: 'hi' }, { threadId }));
  expect(textsOf(await user.get(threadId))).toEqual(['secret', 'hi', 're: hi']);
  expect(textsOf({ messages: model.requests.at(-1) })).toEqual(['hi']);
});

test.each([
  ['is still there', () => {}],
  ['has gone on', (user, threadId) => user.start('next', { threadId })],
  ['is deleted', (user, threadId) => user.request({ op: 'delete', threadId })],
])('the tokens of a stopped answer count when its thread %s', async (_, then) => {
  const { user, stop } = chatAfterLookUp({ limits: { tokensPerDay: 5 } });
  const { threadId, reply } = await stop({ text: QUESTION }, 1500);
  await settled(Promise.allSettled([reply, then(user, threadId)]));
  await expect(user.start({ text: 'more' })).rejects.toMatchObject({ reason: 'too-many-tokens' });
});
