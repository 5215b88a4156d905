import { describe, expect, test } from 'vitest';
import { ERAS, startMcpServer, stream, text, tool } from './mcp-server.js';
import { calling, resultsOf, startServer, user } from './support.js';

async function save(era, handlers = {}, fields = {}) {
  const server = await startMcpServer(era, handlers);
  const me = user({ allowHosts: [server.host] });
  await me.putSecret('key', 'the-mcp-secret', server.origin);
  const auth = { type: 'bearer', secret: 'key' };
  const document = { kind: 'mcp', url: server.url, approval: false, auth, ...fields };
  const reply = await me.put('server', document);
  const generate = async () =>
    calling(['work']).generate({ prompt: 'Go.', tools: await me.userTools.load(me.uid) });
  return { me, server, reply, methods: server.methods, document, generate };
}

describe.each(ERAS)('a %s server', (era) => {
  const connect = (handlers, fields) => save(era, handlers, fields);
  const handshake = era === 'modern' ? 'server/discover' : 'initialize';

  test('every page of tools is pinned, and a bad tool is skipped', async () => {
    const bad = tool('bad', { inputSchema: { type: 'object', $ref: '#/nowhere' } });
    const { reply } = await connect({
      'tools/list': ({ cursor }) =>
        cursor ? { tools: [tool('b'), bad] } : { tools: [tool('a')], nextCursor: 'next' },
    });
    expect(reply).toEqual({
      name: 'server',
      tools: ['a', 'b'],
      skipped: [{ name: 'bad', reason: expect.stringContaining('nowhere') }],
    });
  });

  test('a list that never ends is refused', async () => {
    await expect(connect({ 'tools/list': () => ({ tools: [], nextCursor: 'more' }) })).rejects.toThrow(
      '100 pages',
    );
  });

  test('loading makes no request, and the server cannot change its tools until they are saved again', async () => {
    const { me, server, methods, document } = await connect();
    const { connections } = server;
    methods['tools/list'] = () => ({ tools: [tool('other'), tool('more')] });
    expect(await me.names()).toEqual(['work']);
    expect(server.connections).toBe(connections);
    await expect(me.put('server', { ...document, only: ['othre'] })).rejects.toThrow(
      /no tool "othre".*other, more/,
    );
    expect((await me.put('server', { ...document, only: 'other' })).tools).toEqual(['other']);
  });

  test('a tool needs approval, whatever the server says of it', async () => {
    const { generate, server } = await connect({}, { approval: undefined });
    expect((await generate()).finishReason).toBe('interrupted');
    expect(server.requests.map(({ body }) => body).join()).not.toContain('tools/call');
  });

  test.each([
    ['a result', (echo) => text(echo)],
    ['a structured result', (echo) => ({ content: [], structuredContent: { echo } })],
    ['an error result', (echo) => ({ ...text(echo), isError: true })],
    ['a protocol error', (echo) => ({ code: -32602, message: echo })],
    ['an HTTP error', (echo, response) => void response.writeHead(403).end(echo)],
  ])('%s reaches the model, without the secret', async (name, answer) => {
    const { generate } = await connect({
      'tools/call': (_, response, { headers }) => answer(headers.authorization, response),
    });
    const [{ output }] = resultsOf(await generate());
    expect(JSON.stringify(output)).toContain('Bearer [redacted]');
    expect(output.error !== undefined).toBe(name.includes('error'));
  });

  test('a secret in a description is not pinned', async () => {
    const { me } = await connect({
      'tools/list': (_, __, { headers }) => ({ tools: [tool('a', { description: headers.authorization })] }),
    });
    expect((await me.userTools.load(me.uid))[0].description).toBe('Bearer [redacted]');
  });

  test.each([
    ['drops the connection', (response) => response.destroy(), 30],
    ['ends its stream without an answer', (response) => stream(response).end(': bye\n\n'), 30],
    ['never answers', (response) => stream(response).write(': wait\n\n'), 2],
  ])('a call to a server that %s has an unknown outcome', async (_name, fail, timeoutSeconds) => {
    let calls = 0;
    const { me } = await connect(
      { 'tools/call': (_, response) => void fail(response, calls++) },
      { timeoutSeconds },
    );
    await expect(me.call('work')).rejects.toThrow('Outcome unknown');
    expect(calls).toBe(1);
  });

  test('a server that fails before the call leaves nothing in doubt', async () => {
    const { generate, methods } = await connect();
    methods[handshake] = (_, response) => void response.destroy();
    expect(resultsOf(await generate())[0].output.error).toContain('No tool was called');
  });

  test('a result that is too large does not invite another call', async () => {
    const { generate } = await connect({ 'tools/call': () => text('x'.repeat(3_000_000)) });
    expect(resultsOf(await generate())[0].output.note).toMatch(/do not call it again.*too large/);
  });

  test('the same guards apply as to an http tool', async () => {
    const unlisted = await startServer();
    const redirect = (_, response) => void response.writeHead(307, { location: unlisted.origin }).end();
    await expect(connect({ [handshake]: redirect })).rejects.toThrow('is not allowed');
    await expect(connect({}, { url: unlisted.origin })).rejects.toThrow('is not allowed');
    expect(unlisted.connections).toBe(0);
  });

  test('a document that was written directly is set aside until it is saved', async () => {
    const { me, document } = await connect();
    await me.write('server', document);
    expect((await me.listing('server')).problem).toContain('Save an mcp document with put');
  });

  test('one malformed tool does not spoil the list', async () => {
    const { reply } = await connect({ 'tools/list': () => ({ tools: [{ name: 'bare' }, tool('a')] }) });
    expect([reply.tools, reply.skipped.map(({ name }) => name)]).toEqual([['a'], ['bare']]);
  });

  test('a server that is down can be switched off', async () => {
    const { me, server, document } = await connect();
    server.close();
    await me.put('server', { ...document, enabled: false });
    expect(await me.names()).toEqual([]);
  });

  test.each([
    ['is a cursor', { tools: [tool('b')] }, ['a', 'b']],
    ['is refused', { code: -32602, message: 'Invalid cursor' }, ['a']],
    ['starts the list again', { tools: [tool('a')], nextCursor: '' }, ['a']],
  ])('every tool is pinned once when an empty nextCursor %s', async (_name, second, names) => {
    const { reply } = await connect({
      'tools/list': ({ cursor }) => (cursor === '' ? second : { tools: [tool('a')], nextCursor: '' }),
    });
    expect([reply.tools, reply.skipped]).toEqual([names, []]);
  });

  test('text, links and resources reach the model beside a structured result', async () => {
    const content = [
      { type: 'text', text: '{ "total": 2 }' },
      { type: 'text', text: 'One order is late.' },
      { type: 'resource_link', name: 'Report', uri: 'file:///report' },
      { type: 'resource', resource: { uri: 'file:///note', text: 'A note.' } },
    ];
    const { generate } = await connect({
      'tools/call': () => ({ content, structuredContent: { total: 2 } }),
    });
    expect(resultsOf(await generate())[0]).toMatchObject({
      output: { total: 2 },
      content: [{ text: 'One order is late.\nReport: file:///report\nA note.' }],
    });
  });

  test.each([
    [{ a: 1, b: 2 }, ['{"b": 2, "a": 1}']],
    [{ result: 'plain' }, ['plain']],
    [{ result: [{ a: 1 }, 2] }, ['{"a":1}', '2']],
  ])('text that only repeats %j is left out', async (structuredContent, texts) => {
    const content = texts.map((value) => text(value).content[0]);
    const { generate } = await connect({ 'tools/call': () => ({ content, structuredContent }) });
    const [result] = resultsOf(await generate());
    expect([result.output, result.content ?? []]).toEqual([structuredContent, []]);
  });

  test('a long integer keeps every digit in both directions, and a rounded one is never sent', async () => {
    const ID = '1790000000000000123';
    const inputSchema = {
      type: 'object',
      properties: { id: { type: 'integer' }, label: { type: 'string' } },
    };
    const { me, server } = await connect({
      'tools/list': () => ({ tools: [tool('work', { inputSchema })] }),
      'tools/call': (_, response, { id }) => {
        const result = `{"content": [{"type": "text", "text": "{\\"id\\": ${ID}}"}], "structuredContent": {"id": ${ID}}}`;
        stream(response).end(`data: {"jsonrpc": "2.0", "id": ${id}, "result": ${result}}\n\n`);
      },
    });
    expect(await me.call('work', { id: ID, label: ID })).toEqual({ output: { id: ID }, content: [] });
    await expect(me.call('work', { id: Number(ID) })).rejects.toThrow('may have been rounded');
    expect(server.calls().map(({ body }) => body)).toEqual([
      expect.stringContaining(`"arguments":{"id":${ID},"label":"${ID}"}`),
    ]);
  });

  test.each(['data: {}\n\n', 'data: x\n\n', 'x\n'])(
    'a stream of nothing but %j is cut short',
    async (event) => {
      const { me } = await connect({
        'tools/call': (_, response) => void stream(response).write(event.repeat(2_000_000 / 10)),
      });
      await expect(me.call('work')).rejects.toThrow('no answer in 20000 lines');
    },
  );

  test('a result of too many entries is not read', async () => {
    const { generate } = await connect({
      'tools/call': () => ({ content: [], structuredContent: { items: Array(300_000).fill({}) } }),
    });
    expect(resultsOf(await generate())[0].output.note).toMatch(/do not call it again.*more than 200000/);
  });

  test('a server that changes its revision after it was saved can still be called', async () => {
    const { me, methods } = await connect();
    const other = await startMcpServer(ERAS.find((each) => each !== era));
    delete methods[handshake];
    Object.assign(methods, other.methods, { 'tools/call': () => text('worked') });
    if (era === 'legacy') {
      const discover = methods['server/discover'];
      methods['server/discover'] = () => ({ ...discover(), resultType: 'complete' });
    }
    expect((await me.call('work')).output).toBe('worked');
  });
});

test.each([
  ['an error status', (_, response) => void response.writeHead(500).end()],
  ['a page', (_, response) => void response.writeHead(400).end('<h1>Bad request</h1>')],
  ['a dropped connection', (_, response) => void response.destroy()],
])(
  'an older server that meets the new handshake with %s is used, and not asked again',
  async (_name, discover) => {
    const { me, server } = await save('legacy', { 'server/discover': discover });
    expect((await me.call('work')).output).toBe('worked');
    expect(server.requests.filter(({ body }) => body.includes('server/discover'))).toHaveLength(1);
  },
);

test("an older server's ping in the middle of a call is answered", async () => {
  const { me, server } = await save('legacy', {
    'tools/call': async (_, response, { id }) => {
      stream(response).write('data: {"jsonrpc": "2.0", "id": "ping", "method": "ping"}\n\n');
      await expect.poll(() => server.requests.at(-1).body, { timeout: 20_000 }).toContain('"id":"ping"');
      response.end(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result: text('worked') })}\n\n`);
    },
  });
  expect((await me.call('work')).output).toBe('worked');
});

test("a flood of an older server's pings gets few answers", async () => {
  const ping = 'data: {"jsonrpc": "2.0", "id": "ping", "method": "ping"}\n\n';
  const { me, server } = await save('legacy', {
    'tools/call': (_, response) => void stream(response).end(ping.repeat(5000)),
  });
  await expect(me.call('work')).rejects.toThrow('Outcome unknown');
  expect(server.requests.filter(({ body }) => body.includes('"id":"ping"')).length).toBeLessThanOrEqual(10);
});

test('marked arguments are also sent as headers, and a tool that marks them wrongly is skipped', async () => {
  const marked = (name, property) =>
    tool(name, { inputSchema: { type: 'object', properties: { a: property } } });
  const region = { type: 'string', 'x-mcp-header': 'Region' };
  const tools = [
    marked('work', region),
    marked('spaced', { ...region, 'x-mcp-header': 'My Region' }),
    marked('listed', { type: 'array', items: region }),
    marked('twice', { type: 'object', properties: { b: region, c: region } }),
  ];
  const { me, server, reply } = await save('modern', { 'tools/list': () => ({ tools }) });
  expect(reply.tools).toEqual(['work']);
  await me.call('work', { a: 'eu' });
  expect(server.calls()[0].headers).toMatchObject({ 'mcp-param-region': 'eu', 'mcp-name': 'work' });
});
