import { rekindle, z } from 'rekindle';
import { scriptedModel, testFlow } from 'rekindle/testing';

/** A chat with a `pay` tool, in memory, and the list of what it really paid. */
export function chatApp(script, options = {}, toolOptions = {}) {
  const model = scriptedModel(script);
  const ai = rekindle({ model });
  const paid = [];
  const pay = ai.defineTool(
    { name: 'pay', inputSchema: z.object({ amount: z.number() }), ...toolOptions },
    ({ amount }) => ({ receipt: paid.push(amount) }),
  );
  const flow = ai.defineFlow('chat', async (input) => {
    return (await ai.chat({ tools: [pay] }).send(input?.text ?? input)).text;
  });
  return { model, paid, user: testFlow(flow, options) };
}

export const pays = (...amounts) => ({ calls: amounts.map((amount) => ({ name: 'pay', args: { amount } })) });

export const textsOf = ({ messages }) =>
  messages.flatMap(({ content }) => content.flatMap(({ text }) => text ?? []));
