import { rekindle } from 'rekindle';
import { onCallFlow } from 'rekindle/firebase';

/**
 * A deployed assistant whose model makes the calls that its input lists, one a turn, and then answers with
 * the last result. `seen` has every reply and model request. It imports no test runner, so a process can use it.
 */
export function assistant({ uid, userTools }, firestore, ownTools = (_ai) => []) {
  const ai = rekindle();
  const seen = [];
  const model = ai.defineModel({ name: 'test/scripted', supports: { tools: true } }, (request) => {
    seen.push(structuredClone(request));
    const results = request.messages.flatMap(({ content }) =>
      content.flatMap((part) => part.toolResponse ?? []),
    );
    const name = request.messages[0].content[0].text.split(' ')[results.length];
    const part = name
      ? { toolRequest: { name, input: {} } }
      : { text: JSON.stringify(results.at(-1).output) };
    return { message: { role: 'model', content: [part] } };
  });
  const own = ownTools(ai);
  const flow = ai.defineFlow('assistant', async (prompt) => {
    const tools = [...own, ...(await userTools.load())];
    return JSON.parse((await ai.generate({ model, prompt, tools })).text);
  });
  const callable = onCallFlow({ firestore: () => firestore }, flow);

  async function send(data) {
    const reply = await callable.run({ data, auth: { uid, token: {} } });
    seen.push(reply);
    return reply;
  }
  return {
    seen,
    send,
    start: (input) => send({ op: 'start', input }),
    answer: ({ threadId, interrupts }, fields = { approve: true }) =>
      send({ op: 'resume', threadId, answers: interrupts.map(({ id }) => ({ id, ...fields })) }),
  };
}
