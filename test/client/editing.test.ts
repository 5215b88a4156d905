import '../support/unsigned-tokens.js';
import { rekindle } from 'rekindle';
import { flowClient } from 'rekindle/client';
import { useThreads } from 'rekindle/react';
import { expect, test } from 'vitest';
import { chatFlow, payTool, textsIn } from '../kit/firebase/harness.js';
import { call, withGemini } from '../support/gemini.js';
import { connectToFlow, loseReply } from './harness.js';
import { mount, payingFlow, said } from './hook-harness.js';

test('the client edits, regenerates and renames, and a repeat replaces nothing twice', async () => {
  const { ai, requests } = await withGemini(['One.', 'Two.', 'Three.']);
  const { functions, network } = await connectToFlow(chatFlow(ai));
  const client = flowClient(functions, 'flow');

  const first = await client.send('Tpyo');
  network.faults.push(loseReply);
  const edited = await client.edit(first, 'Typo');
  expect((await client.regenerate(edited)).output).toBe('Three.');
  expect(requests.map(textsIn)).toEqual([['Tpyo'], ['Typo'], ['Typo']]);
  await expect(client.edit({ threadId: first.threadId } as never, 'x')).rejects.toThrow('runId');

  await client.rename(first, 'Spelling');
  expect((await client.list()).threads).toMatchObject([{ title: 'Spelling' }]);
});

test('the hook edits an earlier message, regenerates, and undoes an edit that is refused', async () => {
  const { functions } = await payingFlow(['One.', 'Two.', 'Three.', 'Four.', 'Five.']);
  const { flow, reaches } = mount(functions);
  await flow().send('A');
  const second = await flow().send('B');
  await flow().send('C');

  await flow().edit(second.runId, 'D');
  await reaches({ messages: said('A', 'One.', 'D', 'Four.') });
  await flow().regenerate();
  await reaches({ messages: said('A', 'One.', 'D', 'Five.') });
  await flow().edit(second.runId, 'E');
  await reaches({
    status: 'done',
    error: { reason: 'run-replaced' },
    messages: said('A', 'One.', 'D', 'Five.'),
  });

  const list = mount(functions, {}, useThreads);
  await list.reaches({ threads: [{ title: 'A' }] });
  await flow().rename('Letters');
  await list.reaches({ threads: [{ title: 'Letters' }] });
});

test('a picture is downloaded once, however many turns and approvals follow', async () => {
  const { ai } = await withGemini([
    call('pay', { amount: 1 }),
    call('pay', { amount: 2 }),
    'Paid.',
    'Hi.',
    'Bye.',
  ]);
  const { functions, network } = await connectToFlow(chatFlow(ai, [payTool(ai).pay]));
  const { flow, reaches } = mount(functions);
  const media = { url: `data:image/png;base64,${'A'.repeat(3_000_000)}`, contentType: 'image/png' };

  let reply = await flow().send([{ text: 'Pay this bill' }, { media }]);
  expect(network.downloaded).toBeGreaterThan(3_000_000);
  network.downloaded = 0;
  while (reply.status === 'interrupted') reply = await flow().approve(reply.interrupts[0].id);
  await flow().send('Hello');
  await flow().send('Goodbye');
  await flow().refresh();

  await reaches({ output: 'Bye.' });
  expect(network.downloaded).toBeLessThan(50_000);
  const stored = await flowClient(functions, 'flow').get(flow());
  expect(flow().messages).toEqual(stored.messages);
});

test('older messages that were loaded stay after the next send', async () => {
  const { ai } = await withGemini({ script: Array(103).fill('Yes.') });
  const flowOfMany = ai.defineFlow('many', async (count) => {
    const chat = ai.chat();
    for (let sent = 0; sent < count; sent++) await chat.send(`Message ${sent}`);
  });
  const { functions } = await connectToFlow(flowOfMany);
  const { flow, reaches } = mount(functions);
  await flow().send(102);
  await reaches({ cursor: expect.any(String) });
  await flow().loadOlder();

  await flow().send(1);
  await reaches({ messages: { length: 206 }, cursor: undefined });
});

test('a flow without messages keeps each run with its input', async () => {
  const { functions } = await connectToFlow(rekindle({}).defineFlow('double', async ({ n }) => n * 2));
  const { flow, reaches } = mount(functions, { runs: true });
  await flow().send({ n: 1 });
  await flow().send({ n: 5 });
  await reaches({
    runs: [
      { input: { n: 1 }, output: 2 },
      { input: { n: 5 }, output: 10 },
    ],
  });
});
