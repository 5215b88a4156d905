import { z } from 'rekindle';
import { describe, expect, it } from 'vitest';
import { call, withGemini } from '../support/gemini.js';

async function post(standIn, body, model = 'gemini-3.8-flash') {
  const response = await fetch(`${standIn.baseUrl}/v1beta/models/${model}:generateContent`, {
    method: 'POST',
    headers: { 'x-goog-api-key': 'key' },
    body: JSON.stringify(body),
  });
  return response.json();
}

const user = (...parts) => ({ role: 'user', parts });
const hi = user({ text: 'hi' });
const calling = (thoughtSignature) => ({
  role: 'model',
  parts: [{ functionCall: { name: 'f' }, thoughtSignature }],
});
const signed = calling('skip_thought_signature_validator');
const result = (response = {}, name = 'f') => ({ functionResponse: { name, response } });
const declaring = (...functionDeclarations) => ({ contents: [hi], tools: [{ functionDeclarations }] });
const withSchema = (rest) => declaring({ name: 'f', parametersJsonSchema: { type: 'object', ...rest } });

describe('the stand-in', () => {
  it.each([
    ['Unknown name "colour"', { contents: [hi], generationConfig: { colour: 1 } }],
    ['Unknown name "const"', declaring({ name: 'f', parameters: { properties: { a: { const: 1 } } } })],
    ["Role 'function'", { contents: [hi, signed, { role: 'function', parts: [result()] }] }],
    ['ending with a model turn', { contents: [hi, { role: 'model', parts: [{ text: 'a' }] }] }],
    ['ending with a model turn', { contents: [hi, signed, user(result(), { text: 'a' })] }],
    ['missing a thought_signature', { contents: [hi, calling(), user(result())] }],
    ['Corrupted thought signature', { contents: [hi, calling('bWFkZSB1cA=='), user(result())] }],
    ['number of function response parts', { contents: [hi, signed, hi] }],
    ['after a function call turn', { contents: [user(result())] }],
    ['after a user turn', { contents: [signed, user(result())] }],
    ['id and name of its call', { contents: [hi, signed, user(result({}, 'g'))] }],
    ['Invalid value', { contents: [hi, signed, user(result('text'))] }],
    ['cannot start list', { contents: [hi, signed, user(result([]))] }],
    ['Name cannot be empty', { contents: [hi, signed, user(result({}, ''))] }],
    ['display_name', { contents: [hi, signed, user(result({ a: [{ $ref: 'x' }] }))] }],
    ['must not be empty', { contents: [user()] }],
    [
      'mode AUTO',
      {
        contents: [hi],
        tools: [{ functionDeclarations: [{ name: 'f' }] }, { googleSearch: {} }],
        toolConfig: { functionCallingConfig: { mode: 'AUTO' } },
      },
    ],
    ['CachedContent', { ...declaring({ name: 'f' }), cachedContent: 'cachedContents/a' }],
    ['CachedContent', { contents: [hi], systemInstruction: hi, cachedContent: 'cachedContents/a' }],
    ['Invalid label', { contents: [hi], labels: { Team: 'a' } }],
    ['Invalid function name', declaring({ name: '1st' })],
    ['Duplicate function', declaring({ name: 'f' }, { name: 'f' })],
    ['At most 512', declaring(...Array.from({ length: 513 }, (_, n) => ({ name: `f${n}` })))],
    ['must describe an object', withSchema({ type: 'string' })],
    ['unspecified property', withSchema({ required: ['a'] })],
    ['undefined schema', withSchema({ properties: { a: { $ref: '#/$defs/a' } } })],
    ['ref loops', withSchema({ properties: { a: { $ref: '#' } }, required: ['a'] })],
  ])('refuses as Gemini does: %s', async (words, body) => {
    const { standIn } = await withGemini({ strict: false });
    expect((await post(standIn, body)).error).toMatchObject({
      code: 400,
      message: expect.stringContaining(words),
    });
    expect(() => standIn.assertDone()).toThrow(words);
  });

  it('accepts a signature from another stand-in, unless it was altered', async () => {
    const first = await withGemini([call('f')]);
    const { content } = (await post(first.standIn, { contents: [hi] })).candidates[0];
    const { standIn } = await withGemini({ strict: false });
    const send = (signature) => post(standIn, { contents: [hi, calling(signature), user(result())] });
    const { thoughtSignature } = content.parts[0];
    expect(await send(thoughtSignature)).toHaveProperty('candidates');
    expect(await send(thoughtSignature.slice(0, -4))).toHaveProperty('error');
  });

  it('fails on a request with no step, and on a step with no request', async () => {
    const { ai, standIn } = await withGemini({ script: [], strict: false });
    await expect(ai.generate('hi')).rejects.toThrow(/no step for request 1/);
    standIn.script('unused');
    expect(() => standIn.assertDone()).toThrow(/never asked for/);
  });
});

describe('the rule-based mode', () => {
  const shapes = {
    lights: ['Switches the lights in a room on or off.', { room: z.string(), on: z.boolean() }],
    bookTable: [
      'Books a table at a restaurant.',
      { restaurant: z.string(), guests: z.int(), time: z.string() },
    ],
    refund: ['Refunds an amount of money.', { amount: z.number() }],
    orderGroceries: ['Orders groceries.', { item: z.string(), quantity: z.int() }],
  };

  it.each([
    ['Turn off the kitchen lights', [['lights', { room: 'kitchen', on: false }]]],
    ['Living room lights on, please', [['lights', { room: 'Living room', on: true }]]],
    [
      'Order groceries: item "oat milk", quantity 2.',
      [['orderGroceries', { item: 'oat milk', quantity: 2 }]],
    ],
    [
      'Book a table for two at Chez Marie at 7pm and refund $12.50',
      [
        ['bookTable', { restaurant: 'Chez Marie', guests: 2, time: '19:00' }],
        ['refund', { amount: 12.5 }],
      ],
    ],
    ['lights {"room": "a}b", "on": true}', [['lights', { room: 'a}b', on: true }]]],
    ['Good morning', []],
  ])('plays %j, and says that it is not a model', async (prompt, expected) => {
    const { ai } = await withGemini({});
    const calls = [];
    const tools = Object.entries(shapes).map(([name, [description, shape]]) =>
      ai.dynamicTool(
        { name, description, inputSchema: z.object(shape) },
        (input) => `result ${calls.push([name, input])}`,
      ),
    );
    const { text } = await ai.generate({ prompt, tools });
    expect(calls).toEqual(expected);
    expect(text).toContain('not a model');
    expect(text.match(/result \d/g) ?? []).toHaveLength(expected.length);
  });
});
