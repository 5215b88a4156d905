import { rekindle } from 'rekindle';
import { scriptedModel, testFlow } from 'rekindle/testing';
import { expect, test } from 'vitest';

test('middleware that changes a request in place changes neither the history nor the next turn', async () => {
  const model = scriptedModel([{ calls: [{ name: 'find', args: { id: 1 } }] }, 'Found.']);
  const meddle = (request, next) => {
    request.messages[0].content.push({ text: 'Added.' });
    request.messages[0].content[0].text += '!';
    for (const { toolRequest } of request.messages[1]?.content ?? []) toolRequest.input.id = 2;
    request.tools[0].inputSchema.properties.id.description += '!';
    request.config.stopSequences.push('!');
    return next(request);
  };
  const ai = rekindle({ model, use: [meddle], config: { stopSequences: [] } });
  const inputJsonSchema = { type: 'object', properties: { id: { description: 'Id' } } };
  const chat = ai.chat({ tools: [ai.dynamicTool({ name: 'find', inputJsonSchema }, () => 1)] });
  await chat.send('Go');

  expect(chat.messages[0].content).toEqual([{ text: 'Go' }]);
  expect(chat.messages[1].content[0].toolRequest.input).toEqual({ id: 1 });
  const [, second] = model.requests;
  expect(second.messages[0].content).toEqual([{ text: 'Go!' }, { text: 'Added.' }]);
  expect(second.tools[0].inputSchema.properties.id.description).toBe('Id!');
  expect(second.config.stopSequences).toEqual(['!']);
});

test("each layer gets the context, which is in no copy of the request and so not in the model's", async () => {
  const model = scriptedModel(['ok']);
  const seen = [];
  const layer = (request, next) => {
    seen.push([request.context.auth.uid, request.context.shop, JSON.stringify(request).includes('ada')]);
    return next({ messages: request.messages, tools: [], config: {} });
  };
  const ai = rekindle({ model, use: [layer, { model: layer }] });
  const flow = ai.defineFlow(
    'f',
    async () => (await ai.generate({ prompt: 'hi', context: { shop: 7 } })).text,
  );
  await testFlow(flow, { uid: 'ada' }).start();
  expect(seen).toEqual(Array(2).fill(['ada', 7, false]));
  expect(model.requests[0].context).toBeUndefined();
});
