import '../support/unsigned-tokens.js';
import { getFunctions } from 'firebase/functions';
import { rekindle } from 'rekindle';
import { flowClient } from 'rekindle/client';
import { expect, onTestFinished, test } from 'vitest';
import { payTool } from '../kit/firebase/harness.js';
import { CUTS, startProxy } from '../support/proxy.js';
import { connectToFlow } from './harness.js';
import { mount } from './hook-harness.js';

/** A flow that pauses twice, behind up to a second of delay, split chunks, and `cut`. */
async function behindProxy(seed: number, cutRequest: number, cut: (typeof CUTS)[number]) {
  const ai = rekindle({});
  const { pay, paid } = payTool(ai);
  const flow = ai.defineFlow('twice', async (_input, { sendChunk }) => {
    sendChunk('Köln 🙂');
    await pay({ amount: 1 });
    await pay({ amount: 2 });
    return 'Köln 🙂';
  });
  const direct = await connectToFlow(flow);
  let requests = 0;
  const proxy = await startProxy(Number(new URL(direct.url).port), {
    seed,
    cut: () => (requests++ === cutRequest ? cut : undefined),
  });
  onTestFinished(proxy.close);
  const threads = async () => (await flowClient(direct.functions, 'flow').list()).threads;
  return { functions: getFunctions(direct.functions.app, proxy.origin), paid, cuts: proxy.cuts, threads };
}

async function converseByClient(functions) {
  const client = flowClient(functions, 'flow');
  const onChunk = (chunk) => chunk.type === 'data' && expect(chunk.data).toBe('Köln 🙂');
  let reply = await client.send('Go', { onChunk });
  while (reply.status === 'interrupted')
    reply = await client.approve(reply, reply.interrupts[0].id, { onChunk });
  return reply;
}

async function converseByHook(functions) {
  const { flow, reaches } = mount(functions, { storageKey: false });
  let reply = await flow().send('Go');
  while (reply.status === 'interrupted') reply = await flow().approve(reply.interrupts[0].id);
  await reaches({ status: 'done', interrupts: [], error: undefined });
  return flow();
}

test('wherever a slow connection is cut, the client and the hook start one run and each call runs once', async () => {
  const cases = [converseByClient, converseByHook].flatMap((converse) =>
    [0, 1, 2].flatMap((request) => CUTS.map((cut) => ({ converse, request, cut }))),
  );
  await Promise.all(
    cases.map(async ({ converse, request, cut }, seed) => {
      const { functions, paid, cuts, threads } = await behindProxy(seed, request, cut);
      const { output } = await converse(functions);
      expect({ output, paid, cuts, threads: (await threads()).length }, `seed ${seed}`).toEqual({
        output: 'Köln 🙂',
        paid: [1, 2],
        cuts: [cut],
        threads: 1,
      });
    }),
  );
}, 120_000);
