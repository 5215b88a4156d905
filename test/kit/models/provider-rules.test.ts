import { rekindle, z } from 'rekindle';
import { fromAiSdk } from 'rekindle/ai-sdk';
import { describe, expect, it, vi } from 'vitest';
import { withService } from '../../support/ai-sdk-services.js';

async function setUp(name, script) {
  const started = await withService(name, script);
  return { ...started, ai: rekindle({ model: fromAiSdk(started.model), maxRetries: 0 }) };
}

describe.each(['openai 7', 'openai 7 chat'])('%s', (name) => {
  const formatOf = (body) => body.response_format?.json_schema ?? body.text.format;
  const item = z.object({ name: z.string() });

  it.each([
    ['required fields', z.object({ items: z.array(item) }), { items: [{ name: 'a' }] }, true],
    ['an optional field', z.object({ items: z.array(item.partial()) }), { items: [{}] }, false],
    ['a default', z.object({ n: z.number().default(1) }), { n: 1 }, false],
    ['a record', z.object({ by: z.record(z.string(), z.number()) }), { by: { a: 1 } }, false],
    ['any value', z.object({ value: z.unknown() }), { value: [1] }, false],
    ['a tuple', z.object({ at: z.tuple([z.number(), z.string()]) }), { at: [1, 'a'] }, false],
  ])('gives output with %s', async (_name, schema, value, strict) => {
    const { ai, bodies } = await setUp(name, [{ text: JSON.stringify(value) }]);
    expect((await ai.generate({ prompt: 'hi', output: { schema } })).output).toEqual(value);
    expect(formatOf(bodies[0]).strict).toBe(strict);
  });

  it('gives output whose root has alternatives', async () => {
    const { ai } = await setUp(name, [{ text: '{"a":1}' }]);
    const jsonSchema = { type: 'object', anyOf: [{ required: ['a'] }, { required: ['b'] }] };
    expect((await ai.generate({ prompt: 'hi', output: { jsonSchema } })).output).toEqual({ a: 1 });
  });

  it("keeps the app's own provider options, and is refused when they demand strict mode", async () => {
    const { ai, bodies } = await setUp(name, [{ text: '{}' }, {}]);
    const ask = (openai) =>
      ai.generate({
        prompt: 'hi',
        output: { schema: item.partial() },
        config: { providerOptions: { openai } },
      });
    await ask({ user: 'ada' });
    expect(bodies[0].user).toBe('ada');
    await expect(ask({ strictJsonSchema: true })).rejects.toThrow('additionalProperties');
  });

  it('calls tools with a tuple, an optional field, or `not` at the root', async () => {
    const calls = [
      { id: 'c1', name: 'move', args: { to: [1, 2] } },
      { id: 'c2', name: 'other', args: { input: { a: 1 } } },
    ];
    const { ai } = await setUp(name, [{ calls }, { text: 'ok' }]);
    const run = vi.fn((_input) => 'done');
    const inputSchema = z.object({ to: z.tuple([z.number(), z.number()]), fast: z.boolean().optional() });
    const inputJsonSchema = { type: 'object', not: { required: ['b'] } };
    const tools = [
      ai.dynamicTool({ name: 'move', inputSchema }, run),
      ai.dynamicTool({ name: 'other', inputJsonSchema }, run),
    ];
    await ai.generate({ prompt: 'hi', tools });
    expect(run.mock.calls.map(([input]) => input)).toEqual(
      expect.arrayContaining([{ to: [1, 2] }, { a: 1 }]),
    );
  });
});

describe.each([
  ['anthropic', undefined],
  ['anthropic 7', undefined],
  ['anthropic 7', () => {}],
])('%s, onChunk %s', (name, onChunk) => {
  it('maps property names that it refuses, at any depth, and maps them back', async () => {
    const long = 'k'.repeat(70);
    const inputJsonSchema = {
      type: 'object',
      properties: {
        'filter[state]': { type: 'string' },
        filter_state_: { type: 'string' },
        rows: { type: 'array', items: { $ref: '#/$defs/row' } },
      },
      required: ['filter[state]'],
      $defs: { row: { type: 'object', properties: { größe: {}, [long]: {} }, required: [long] } },
    };
    let args: object;
    const answer = ({ tools: [{ input_schema: schema }] }) => {
      const [size, key] = Object.keys(schema.$defs.row.properties);
      args = { [schema.required[0]]: 'open', filter_state_: 'x', rows: [{ [size]: 1, [key]: 2 }] };
      return { calls: [{ id: 'c1', name: 'list', args }] };
    };
    const { ai, bodies } = await setUp(name, [answer, { text: 'ok' }]);
    const list = ai.dynamicTool({ name: 'list', inputJsonSchema }, (input) => input);
    const { messages } = await ai.generate({ prompt: 'hi', tools: [list], onChunk });

    const input = { 'filter[state]': 'open', filter_state_: 'x', rows: [{ größe: 1, [long]: 2 }] };
    expect(messages[1].content[0].toolRequest.input).toEqual(input);
    expect(messages[2].content[0].toolResponse.output).toEqual(input);
    expect(bodies[1].messages[1].content[0].input).toEqual(args);
  });

  it('gives output with such a name', async () => {
    const { ai } = await setUp(name, [{ text: '{"größe":3}' }]);
    const config = { providerOptions: { anthropic: { structuredOutputMode: 'jsonTool' } } };
    const schema = z.object({ größe: z.number() });
    expect((await ai.generate({ prompt: 'hi', output: { schema }, config, onChunk })).output).toEqual({
      größe: 3,
    });
  });

  it('goes on after an answer or a message of white space', async () => {
    const { ai } = await setUp(name, [
      { text: '\n\n' },
      { thinking: 'Hm.', signature: 'sig', text: ' ' },
      { text: '\n', calls: [{ id: 'c1', name: 'look' }] },
      { text: 'Here.' },
    ]);
    const chat = ai.chat({ tools: [ai.dynamicTool({ name: 'look' }, () => ' ')], onChunk });
    await chat.send('One');
    await chat.send(' \n');
    expect((await chat.send('Three')).text).toBe('Here.');
  });

  it('continues a turn that was paused, and counts both halves', async () => {
    const { ai, bodies } = await setUp(name, [
      { text: 'First half.', stopReason: 'pause_turn' },
      { text: ' Second half.', cached: 5 },
    ]);
    expect(await ai.generate({ prompt: 'hi', onChunk })).toMatchObject({
      text: 'First half. Second half.',
      finishReason: 'stop',
      usage: { outputTokens: 8, cachedTokens: 5 },
    });
    expect(bodies[1].messages.at(-1)).toMatchObject({
      role: 'assistant',
      content: [{ text: 'First half.' }],
    });
  });
});

it('does not call a turn that stays paused a finished one', async () => {
  const { ai } = await setUp('anthropic 7', Array(11).fill({ text: 'More.', stopReason: 'pause_turn' }));
  expect(await ai.generate('hi')).toMatchObject({ finishReason: 'other', finishMessage: 'pause_turn' });
});

it.each([
  { status: 402, message: 'Pay.' },
  { status: 400, message: 'Your credit balance is too low.' },
])('reports %j as out of credit', async (step) => {
  const { ai } = await setUp('anthropic 7', [step]);
  await expect(ai.generate('hi')).rejects.toMatchObject({ reason: 'out-of-credit', retryable: false });
});
