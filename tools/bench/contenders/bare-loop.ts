import { API_KEY, BASE_URL, type Definition, MODEL } from './contender.js';

interface Call {
  id: string;
  name: string;
  args: object;
}

interface Part {
  text?: string;
  functionCall?: Call;
}

/** The least that works: nothing is validated, retried or recorded. */
export async function bareLoop(
  prompt: string,
  definitions: Definition[],
  runTool: (call: Call) => unknown,
): Promise<{ text: string; contents: object[] }> {
  const functionDeclarations = definitions.map(({ name, description, inputSchema }) => ({
    name,
    description,
    parametersJsonSchema: inputSchema,
  }));
  const contents: object[] = [{ role: 'user', parts: [{ text: prompt }] }];
  for (;;) {
    const response = await fetch(`${BASE_URL}/v1beta/models/${MODEL}:generateContent`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-goog-api-key': API_KEY },
      body: JSON.stringify({ contents, tools: [{ functionDeclarations }] }),
    });
    const { content } = (await response.json()).candidates[0] as { content: { parts: Part[] } };
    contents.push(content);
    const calls = content.parts.flatMap((part) => part.functionCall ?? []);
    if (calls.length === 0) return { text: content.parts.map((part) => part.text).join(''), contents };
    const results = calls.map(async (call) => ({
      functionResponse: { id: call.id, name: call.name, response: { output: await runTool(call) } },
    }));
    contents.push({ role: 'user', parts: await Promise.all(results) });
  }
}
