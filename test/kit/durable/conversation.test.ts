import { describe, expect, test } from 'vitest';
import { chatApp, pays, textsOf } from './support.js';

const LONG = 'x'.repeat(140_000);

/** Sends each input to one thread, and gives the replies. */
async function converse(user, ...inputs) {
  const replies = [];
  for (const input of inputs) replies.push(await user.start(input, { threadId: replies[0]?.threadId }));
  return replies;
}

const replace = (user, { threadId, runId }, fields = {}) =>
  user.request({ op: 'start', threadId, replace: runId, ...fields });

describe('get', () => {
  test('gives each message an id, a run and a time, which stay as its run ends and the model never sees', async () => {
    const { user, model } = chatApp([pays(5), 'Paid.', 'Bye.'], {}, { approval: true });
    const { threadId, runId, interrupts } = await user.start('Pay 5');
    const paused = (await user.get(threadId)).messages;
    await user.resume(threadId, [{ id: interrupts[0].id, approve: true }]);
    const next = await user.start('Thanks', { threadId });

    const { messages } = await user.get(threadId);
    expect(messages.slice(0, 2)).toEqual(paused);
    expect(new Set(messages.map(({ id }) => id)).size).toBe(6);
    expect(messages.map((message) => message.runId)).toEqual([
      ...Array(4).fill(runId),
      next.runId,
      next.runId,
    ]);
    const times = messages.map(({ createdAt }) => new Date(createdAt).toISOString());
    expect(times).toEqual(times.toSorted());
    expect(JSON.stringify(model.requests)).not.toContain('createdAt');
  });

  test('with `after` gives only what follows, or the newest page if that message is gone', async () => {
    const { user } = chatApp(['A', 'B', 'C']);
    const [{ threadId }, second] = await converse(user, LONG, 'b');
    const { messages } = await user.get(threadId);
    const since = (message) => user.request({ op: 'get', threadId, after: message.id });
    expect(await since(messages[1])).toMatchObject({ after: messages[1].id, messages: messages.slice(2) });
    expect((await since(messages[3])).messages).toEqual([]);

    await replace(user, second, { input: 'c' });
    const page = await since(messages[3]);
    expect([page.after, textsOf(page)]).toEqual([undefined, [LONG, 'A', 'c', 'C']]);
  });

  test('with `runs` lists the latest runs of the conversation, without what is large', async () => {
    const { user } = chatApp([...Array(21).fill('ok'), LONG, 'gone', pays(1)], {}, { approval: true });
    const inputs = [...Array.from({ length: 21 }, (_, n) => `${n}`), LONG, 'replaced'];
    const replies = await converse(user, ...inputs);
    const last = await replace(user, replies.at(-1), { input: { text: 'Pay' } });
    const { runs } = await user.request({ op: 'get', threadId: last.threadId, runs: true });
    expect(runs).toHaveLength(20);
    expect(runs.slice(-3)).toEqual([
      { runId: replies[20].runId, status: 'done', input: '20', output: 'ok' },
      { runId: replies[21].runId, status: 'done' },
      { runId: last.runId, status: 'interrupted', input: { text: 'Pay' } },
    ]);
  });
});

describe('replace', () => {
  test.each([
    ['short', ''],
    ['sealed', LONG],
  ])('edits a %s conversation for the user and the model alike, again and again', async (_, padding) => {
    const { user, model } = chatApp([...'ABCDEFGH'].map((letter) => letter + padding));
    const letters = (page) =>
      textsOf(page)
        .map((text) => text[0])
        .join('');
    const [first, second] = await converse(user, 'a', 'b', 'c');
    const { threadId } = first;
    await replace(user, second, { input: 'd' });
    expect(letters(model.requests.at(-1))).toBe('aAd');
    await user.start('e', { threadId });
    await replace(user, await replace(user, await user.get(threadId), { input: 'f' }), { input: 'g' });
    expect(letters(await user.get(threadId))).toBe('aAdDgG');
    await replace(user, first, { input: 'h' });
    expect([letters(model.requests.at(-1)), letters(await user.get(threadId))]).toEqual(['h', 'hH']);
  });

  test.each([{ text: 'hi' }, { text: 'm'.repeat(20_000) }])(
    'regenerates with the old input, which `authorize` sees',
    async (input) => {
      const seen = [];
      const authorize = (_auth, request) => seen.push(request.input) > 0;
      const { user } = chatApp(['A', 'B', 'C'], { authorize });
      const [first] = await converse(user, input, 'b');
      await replace(user, first, { input: null });
      expect(seen.at(-1)).toEqual(input);
      expect(textsOf(await user.get(first.threadId))).toEqual([input.text, 'C']);
    },
  );

  test('still tells the model, and not the user, of the calls that took effect', async () => {
    const { user, model, paid } = chatApp(
      [pays(5, 6, 7), 'Paid.', 'Again.', 'And again.', 'Bye.'],
      {},
      { approval: true },
    );
    const paused = await user.start('Pay them');
    const [five, six, seven] = paused.interrupts.map(({ id }) => id);
    await user.resume(paused.threadId, [
      { id: five, approve: true },
      { id: six, approve: false, reason: 'no' },
      { id: seven, approve: true, input: { amount: 8 } },
    ]);
    await replace(user, await replace(user, paused));
    await user.start('Thanks', { threadId: paused.threadId });

    for (const { messages } of model.requests.slice(2)) {
      expect(messages.slice(0, 4).map(({ role }) => role)).toEqual(['user', 'model', 'tool', 'user']);
      expect(messages[1].content.map(({ toolRequest }) => toolRequest.input.amount)).toEqual(paid);
      expect(messages[2].content.map(({ toolResponse }) => toolResponse.output.receipt)).toEqual([1, 2]);
    }
    const page = await user.get(paused.threadId);
    expect([paid, page.messages.length, textsOf(page)]).toEqual([
      [5, 8],
      4,
      ['Pay them', 'And again.', 'Thanks', 'Bye.'],
    ]);
  });

  test('closes an open approval, is safe to repeat, and is refused once its run has gone', async () => {
    const { user, model, paid } = chatApp([pays(5), 'No.'], {}, { approval: true });
    const paused = await user.start('Pay 5');
    const again = await replace(user, paused, { requestId: 'r' });
    expect(model.requests[1].messages).toHaveLength(1);
    expect(await replace(user, paused, { requestId: 'r' })).toEqual(again);
    await expect(replace(user, paused)).rejects.toMatchObject({ reason: 'run-replaced' });
    await expect(replace(user, { ...paused, runId: '9-a' }, { input: 'x' })).rejects.toMatchObject({
      reason: 'run-not-found',
    });
    await expect(replace(user, { runId: paused.runId }, { input: 'x' })).rejects.toMatchObject({
      reason: 'invalid-request',
    });
    await expect(
      user.resume(paused.threadId, [{ id: paused.interrupts[0].id, approve: true }]),
    ).rejects.toMatchObject({ reason: 'interrupt-closed' });
    expect(paid).toEqual([]);
  });
});

describe('titles', () => {
  const titleOf = async (user) => (await user.request({ op: 'list' })).threads[0].title;

  test.each([
    [{ lang: 'en', text: 'Plan a\n  trip' }, 'Plan a trip'],
    [{ text: 'Look', files: [{ url: `data:image/png;base64,${'A'.repeat(999)}` }, 'A'.repeat(999)] }, 'Look'],
    ['hi \ud83d', 'hi \ufffd'],
    [`${' '.repeat(319)}😀`, '😀'],
    [`a${'😀'.repeat(999)}`, `a${'😀'.repeat(79)}`],
    [{ text: ' ', count: 1 }, 'chat'],
  ])('come from the longest text of input %#', async (input, title) => {
    const { user } = chatApp(['ok']);
    await user.start(input);
    expect(await titleOf(user)).toBe(title);
  });

  test('come from the `title` option unless it fails, and from `rename`', async () => {
    const { user } = chatApp(['ok', 'ok'], { title: (input) => `Trip to ${input.to.toUpperCase()}` });
    const { threadId } = await user.start({ text: 'Plan it', to: 'Rome' });
    expect(await titleOf(user)).toBe('Trip to ROME');
    expect(await user.request({ op: 'rename', threadId, title: ' May\n' })).toEqual({
      threadId,
      title: 'May',
    });
    expect(await titleOf(user)).toBe('May');
    await expect(user.request({ op: 'rename', threadId, title: ' ' })).rejects.toMatchObject({
      reason: 'invalid-request',
    });
    const other = user.as('other');
    await expect(other.request({ op: 'rename', threadId, title: 'Mine' })).rejects.toMatchObject({
      reason: 'thread-not-found',
    });
    await other.start('Nowhere');
    expect(await titleOf(other)).toBe('Nowhere');
  });
});
