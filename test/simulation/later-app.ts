import { rekindle, z } from 'rekindle';
import type { LaterWitness } from './later-witness.js';
import type { Scheduler } from './scheduler.js';

export const DETACHED_TOOLS = ['remind', 'job', 'refund'];
export const DEADLINE_SECONDS = 90;

/** What a run is to do: perhaps wait, and then have the model make detached calls. */
export interface LaterPlan {
  label: string;
  waitsFor?: 'sleep' | 'event';
  calls: { name: string; input: { label: string; seconds: number } }[];
}

/** The owner's code of an assistant that acts later. */
export function deployLater(scheduler: Scheduler, witness: LaterWitness) {
  const ai = rekindle({});
  const model = ai.defineModel({ name: 'simulated' }, async ({ messages }) => {
    await scheduler.wait(scheduler.duration(3000));
    const { text } = messages.at(-1).content[0];
    const calls = text ? JSON.parse(text).calls.map((toolRequest) => ({ toolRequest })) : [];
    return { message: { role: 'model', content: calls.length > 0 ? calls : [{ text: 'Noted.' }] } };
  });

  async function act(label: string, key: string) {
    witness.tookEffect(label, key);
    await scheduler.wait(scheduler.duration(3000));
    return label;
  }
  async function sleep(label: string, seconds: number) {
    witness.fellAsleep(label, seconds);
    await ai.sleep('due', { seconds });
    witness.woke(label);
  }
  /** Each event is sent under one key, so a second wait of its name must time out. */
  async function receive(label: string) {
    const data = await ai.waitFor(label);
    witness.received(label, data, await ai.waitFor(label, { timeoutSeconds: 40 }));
  }

  const inputSchema = z.object({ label: z.string(), seconds: z.number() });
  const tool = (name: string, options: object, wait = async (_label: string, _seconds: number) => {}) =>
    ai.defineTool({ name, inputSchema, detached: true, ...options }, async (input, { idempotencyKey }) => {
      await wait(input.label, input.seconds);
      return act(input.label, idempotencyKey);
    });
  const tools = [
    tool('remind', { idempotent: true }, sleep),
    tool('job', { idempotent: true }, receive),
    tool('refund', { approval: true, approver: 'server', expiresInSeconds: DEADLINE_SECONDS }),
  ];

  return ai.defineFlow('assistant', async (plan: LaterPlan) => {
    if (plan.waitsFor === 'sleep') await sleep(plan.label, 20);
    if (plan.waitsFor === 'event') await receive(plan.label);
    return (await ai.chat({ model, tools }).send(JSON.stringify(plan))).text;
  });
}
