import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { calling, http, json, resultsOf, startServer, user } from './support.js';

async function withTool(method, path, fields?, handle?) {
  const server = await startServer(handle);
  const me = user({ allowHosts: [server.host] });
  await me.put('tool', http(method, server.origin + path, fields));
  const generate = async (input?) =>
    calling(['tool', input]).generate({ prompt: 'Go.', tools: await me.userTools.load(me.uid) });
  return { server, me, generate, call: (input?) => me.call('tool', input) };
}

const open = { inputSchema: { type: 'object' } };

test('a GET fills its template, and sends the other arguments in the query', async () => {
  const { server, call } = await withTool('GET', '/cities/{city}?v=2{&units}', open);
  const output = await call({ city: 'São Paulo/SP', units: 'C', days: [1, 2], near: { lat: 3 }, none: null });
  expect(output).toEqual({ ok: true });
  expect(server.requests[0].url).toBe(
    '/cities/S%C3%A3o%20Paulo%2FSP?v=2&units=C&days=1&days=2&near%5Blat%5D=3',
  );
  expect(server.requests[0].body).toBe('');
});

test('a POST sends the other arguments as JSON, with a key that differs between calls', async () => {
  const request = { headers: { 'X-Shop': 'shop {shop}', 'X-Absent': '{absent}', 'X-Json': '{"a":1}' } };
  const { server, call } = await withTool('POST', '/carts/{id}', { ...open, request });
  await call({ id: 7, shop: 'north', items: [[1]], note: null });
  await call({ id: 7 });
  const [first, second] = server.requests;
  expect(first).toMatchObject({ method: 'POST', url: '/carts/7', body: '{"items":[[1]],"note":null}' });
  expect(first.headers).toMatchObject({
    'content-type': 'application/json',
    'x-shop': 'shop north',
    'x-json': '{"a":1}',
  });
  expect(first.headers).not.toHaveProperty('x-absent');
  expect(first.headers['idempotency-key']).toMatch(/\w{8}/);
  expect(first.headers['idempotency-key']).not.toBe(second.headers['idempotency-key']);
});

test.each([{ encoding: 'form' }, { headers: { 'Content-Type': 'application/x-www-form-urlencoded' } }])(
  'a form body is sent for %j',
  async (request) => {
    const { server, call } = await withTool('POST', '/', { request });
    await call({ to: '+1 2&3', tags: ['a', 'b'] });
    expect(server.requests[0].body).toBe('to=%2B1%202%263&tags=a&tags=b');
    expect(server.requests[0].headers['content-type']).toBe('application/x-www-form-urlencoded');
  },
);

test('a write waits for an approval that shows its method and URL, and a GET does not', async () => {
  const write = await withTool('DELETE', '/orders/{id}', { approval: undefined });
  const { interrupts } = await write.generate({ id: '9' });
  expect(interrupts[0].metadata.interrupt).toMatchObject({
    method: 'DELETE',
    url: `${write.server.origin}/orders/9`,
  });
  expect(write.server.connections).toBe(0);

  const read = await withTool('GET', '/orders/{id}', { approval: undefined });
  expect((await read.generate({ id: '9' })).text).toBe('Done.');
  expect(read.server.requests).toHaveLength(1);
});

test('nobody is asked to approve a request that would be refused', async () => {
  const { generate } = await withTool('DELETE', '/orders/{id}', { approval: undefined });
  const response = await generate({ id: '..' });
  expect(response.interrupts).toEqual([]);
  expect(resultsOf(response)[0].output.error).toContain('".."');
});

test('an error status reaches the model with its body', async () => {
  const { generate, server } = await withTool('GET', '/', {}, (_, response) =>
    json(response, { why: 'No such city' }, 404),
  );
  expect(resultsOf(await generate())[0].output.error).toContain('HTTP 404 Not Found: {"why":"No such city"}');
  expect(server.requests).toHaveLength(1);
});

test.each([
  ['text', 200, {}, 'plain', 'plain'],
  ['nothing', 204, {}, '', { status: 204 }],
  ['a false value', 200, { 'content-type': 'application/json' }, 'false', false],
  ['JSON with no label, after a byte-order mark', 200, {}, '\uFEFF[1]', [1]],
  ['compressed JSON', 200, { 'content-encoding': 'gzip' }, gzipSync('{"a":1}'), { a: 1 }],
  ['nothing, labelled as gzip', 200, { 'content-encoding': 'gzip' }, '', { status: 200 }],
  ['nothing, labelled as Brotli', 200, { 'content-encoding': 'br' }, '', { status: 200 }],
  [
    'a 64-bit id',
    200,
    {},
    '{"id":9007199254740993,"n":0.12345678901234566}',
    { id: '9007199254740993', n: 0.12345678901234566 },
  ],
  [
    'an image',
    200,
    { 'content-type': 'image/png' },
    'x',
    { status: 200, note: expect.stringContaining('image/png') },
  ],
])('a response of %s is read', async (_name, status, headers, body, expected) => {
  const { call } = await withTool('GET', '/', {}, (_, response) =>
    response.writeHead(status, headers).end(body),
  );
  expect(await call()).toEqual(expected);
});

test.each([
  ['data.total', 2],
  ['$.data.items[*].id', [1, 2]],
  ['/data/items/1/name', 'b'],
  [['data.total', 'data.items.name'], { data: { total: 2, items: [{ name: 'a' }, { name: 'b' }] } }],
  [
    'data.rows',
    {
      status: 200,
      note: expect.stringContaining('no "data.rows"'),
      response: expect.stringContaining('items'),
    },
  ],
])('pick %j keeps part of a response', async (pick, expected) => {
  const body = {
    data: {
      total: 2,
      items: [
        { id: 1, name: 'a' },
        { id: 2, name: 'b' },
      ],
    },
    rest: 'x',
  };
  const { call } = await withTool('GET', '/', { response: { pick } }, (_, response) => json(response, body));
  expect(await call()).toEqual(expected);
});

test('a body that cannot be decompressed does not pass for an empty one', async () => {
  const { call } = await withTool('GET', '/', {}, (_, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end('plain'),
  );
  await expect(call()).rejects.toThrow('Z_DATA_ERROR');
});

test('a POST that could not connect is a plain failure', async () => {
  const { generate, server } = await withTool('POST', '/');
  server.close();
  expect(resultsOf(await generate())[0].output.error).toContain('Nothing was sent');
});

test('a POST whose answer breaks off after a success status is reported as done', async () => {
  const { call } = await withTool('POST', '/', {}, (_, response) =>
    response.writeHead(201).write('{', () => response.destroy()),
  );
  expect(await call()).toEqual({ status: 201, note: expect.stringContaining('do not send it again') });
});

test.each([
  [
    303,
    [
      ['POST', '{"a":1}'],
      ['GET', ''],
    ],
  ],
  [
    307,
    [
      ['POST', '{"a":1}'],
      ['POST', '{"a":1}'],
    ],
  ],
])('a POST follows a %i', async (status, expected) => {
  const { call, server } = await withTool('POST', '/old', {}, ({ url }, response) =>
    url === '/old' ? response.writeHead(status, { location: '/new' }).end() : json(response, 'there'),
  );
  expect(await call({ a: 1 })).toBe('there');
  expect(server.requests.map(({ method, body }) => [method, body])).toEqual(expected);
});

test('a POST that is told of a new address does not pass for done', async () => {
  const { call, server } = await withTool('POST', '/old', {}, (_, response) =>
    response.writeHead(301, { location: '/new' }).end(),
  );
  await expect(call()).rejects.toThrow(`moved to ${server.origin}/new`);
  expect(server.requests).toHaveLength(1);
});

test('a POST whose TLS handshake fails is a plain failure', async () => {
  const server = await startServer();
  const me = user({ allowHosts: [server.host] });
  await me.put('tool', http('POST', `https://${server.host}/`));
  await expect(me.call('tool')).rejects.toThrow('Nothing was sent');
  expect([server.connections, server.requests]).toEqual([1, []]);
});

const typed = (type) => ({ 'content-type': type });
const file = { status: 200, note: expect.stringContaining('a file') };

test.each([
  ['Latin-1', typed('text/csv; charset=ISO-8859-1'), Buffer.from('Köln', 'latin1'), 'Köln'],
  ['Windows-1252', typed('text/plain;Charset="windows-1252"'), Buffer.from([0x80, 0x35]), '€5'],
  ['Shift JIS', typed('text/html; charset=Shift_JIS'), Buffer.from([0x93, 0x8c, 0x8b, 0x9e]), '東京'],
  ['UTF-16 JSON', typed('application/json; charset=utf-16le'), Buffer.from('["é"]', 'utf16le'), ['é']],
  ['an unknown charset', typed('text/plain; charset=none'), 'Köln', 'Köln'],
  ['text under a generic type', typed('application/octet-stream'), 'Köln,1', 'Köln,1'],
  ['a file under a generic type', typed('application/octet-stream'), randomBytes(3e6), file],
  ['a file under its own type', typed('application/x-sqlite3'), 'SQLite format 3\0\0\0', file],
  ['a file under no type', {}, randomBytes(300_000), file],
])('a body of %s is read by its type', async (_name, headers, body, expected) => {
  const { call } = await withTool('GET', '/', {}, (_, response) =>
    response.writeHead(200, headers).end(body),
  );
  expect(await call()).toEqual(expected);
});

test('a response of very many tiny entries is refused, and a write that got it counts as done', async () => {
  const handle = (_, response) => json(response, Array(300_000).fill({}));
  await expect((await withTool('GET', '/', {}, handle)).call()).rejects.toMatchObject({
    reason: 'response-too-large',
    message: expect.stringContaining('200000 fields and list items'),
  });
  expect((await (await withTool('POST', '/', {}, handle)).call()).note).toContain('do not send it again');
});

test('a POST that was redirected to a server that is down is not said to be unsent', async () => {
  const down = await startServer();
  down.close();
  const server = await startServer((_, response) => response.writeHead(307, { location: down.origin }).end());
  const me = user({ allowHosts: [server.host, down.host] });
  await me.put('tool', http('POST', server.origin));
  await expect(me.call('tool')).rejects.toThrow(/Could not connect to \S+ \(ECONNREFUSED\)\.$/);
});

test.each([
  ['GET', '/', {}],
  ['GET', `/{?${'k'.repeat(4000)}*}`, {}],
  ['POST', '/', { encoding: 'form' }],
])(
  'a long name that a list would repeat is refused before it is encoded (%#)',
  async (method, path, request) => {
    const { call, server } = await withTool(method, path, { ...open, request });
    const name = 'k'.repeat(path === '/' ? 30_000 : 4000);
    await expect(call({ [name]: Array(30_000).fill(0) })).rejects.toThrow(/too long|larger than/);
    expect(server.connections).toBe(0);
  },
);
