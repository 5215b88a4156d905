import { dynamicTool, rekindle } from 'rekindle';
import { expect, test } from 'vitest';

const users = (name, description = '', rest = {}) =>
  dynamicTool({ name, description, origin: 'user', ...rest }, () => `${name} ran`);
const filler = Array.from({ length: 200 }, (_, n) => users(`report${n}`, 'Reads a report.'));

/** A model that makes `calls`, one a turn. `declared` has the names that each request offered. */
function calling(...calls) {
  const ai = rekindle();
  const declared = [];
  const model = ai.defineModel(
    { name: 'test/scripted', supports: { tools: true } },
    ({ messages, tools }) => {
      declared.push(tools.map(({ name }) => name));
      const [name, input] = calls[messages.filter(({ role }) => role === 'model').length] ?? [];
      return {
        message: { role: 'model', content: [name ? { toolRequest: { name, input } } : { text: 'Done.' }] },
      };
    },
  );
  return { declared, generate: (options) => ai.generate({ model, ...options }) };
}

test('up to the limit, every tool is declared and there is no search', async () => {
  const { declared, generate } = calling();
  await generate({ prompt: 'Hello.', tools: filler, maxDeclaredTools: 200 });
  expect(declared[0]).toEqual(filler.map(({ name }) => name));
});

test.each([
  ['a word of its name', 'Show my invoices', users('listOpenInvoices')],
  ['another form of a word', 'I am cancelling', users('a', 'Cancels a booking.')],
  ['a misspelling', 'the wether today', users('a', 'Gives the weather.')],
  ['a word without its accents', 'meteo', users('a', 'La météo.')],
  ['a script without spaces', '北京的天气怎么样', users('a', '查询天气预报')],
  [
    'a value of a parameter',
    'a latte',
    users('a', '', { inputJsonSchema: { properties: { drink: { enum: ['latte'] } } } }),
  ],
])(
  "past the limit, the owner's tools are declared with a tool that matches by %s",
  async (_name, prompt, wanted) => {
    const { declared, generate } = calling();
    await generate({ prompt, tools: [...filler, wanted, dynamicTool({ name: 'owners' })] });
    expect(declared[0]).toEqual(['search_tools', wanted.name, 'owners']);
  },
);

test.each([1, 2, 5])('no more than a limit of %i is declared, even of the owner’s tools', async (limit) => {
  const { declared, generate } = calling(['search_tools', { query: 'report' }]);
  const tools = Array.from({ length: 20 }, (_, n) => users(`report${n}`, '', { origin: 'owner' }));
  await generate({ prompt: 'A report.', tools, maxDeclaredTools: limit });
  expect(declared.map((names) => names.length)).toEqual([limit, limit]);
});

test('what a search found is still declared after a pause', async () => {
  const build = () => [
    users('refund', 'Refunds an order.', { approval: true }),
    users('voucher', 'Instead of a refund.'),
    ...filler,
  ];
  const { declared, generate } = calling(['search_tools', { query: 'refund' }], ['refund', {}]);
  const paused = await generate({ prompt: 'Hello.', tools: build() });
  const tools = build();
  const messages = JSON.parse(JSON.stringify(paused.messages));
  const done = await generate({
    tools,
    messages,
    resume: { restart: [tools[0].restart(paused.interrupts[0])] },
  });
  expect(declared).toEqual([['search_tools'], ...Array(2).fill(['search_tools', 'refund', 'voucher'])]);
  expect(JSON.stringify(done.messages)).toContain('refund ran');
});

test("a user's tool cannot take the search tool's place", async () => {
  const { declared, generate } = calling();
  await generate({ prompt: 'Hello.', tools: [users('search_tools'), ...filler] });
  expect(declared[0]).toEqual(['search_tools_']);
});

test.each(['invoise', 'xnvoice', 'invoicx', 'inxvoice', 'invice', 'invo'])(
  '"%s" finds an invoice',
  async (prompt) => {
    const { declared, generate } = calling();
    await generate({ prompt, tools: [...filler, users('a', 'One invoice.'), users('b', 'One inventor.')] });
    expect(declared[0]).toEqual(['search_tools', 'a']);
  },
);

test('the last of 150 tools described in thousands of different characters is found', async () => {
  const text = (seed) =>
    String.fromCharCode(
      ...Array.from({ length: 1000 }, (_, n) => 0x4e00 + ((n * n * 31 + n * seed * 7919) % 20_000)),
    );
  const tools = Array.from({ length: 150 }, (_, n) => users(`tool${n}`, text(n)));
  const { declared, generate } = calling();
  await generate({ prompt: text(149).slice(500, 520), tools, maxDeclaredTools: 2 });
  expect(declared[0]).toEqual(['search_tools', 'tool149']);
});

test('users whose tools read alike each get their own, and a changed description is searched afresh', async () => {
  const outputs = [];
  for (const [owner, description] of [
    ['ann', 'Waters plants.'],
    ['bo', 'Waters plants.'],
    ['bo', 'Feeds fish.'],
  ]) {
    const { declared, generate } = calling(['garden', {}]);
    const garden = dynamicTool({ name: 'garden', description, origin: 'user' }, () => owner);
    const { messages } = await generate({ prompt: 'My plants.', tools: [...filler, garden] });
    outputs.push([declared[0].includes('garden'), messages[2].content[0].toolResponse.output]);
  }
  expect(outputs).toEqual([
    [true, 'ann'],
    [true, 'bo'],
    [false, 'bo'],
  ]);
});
