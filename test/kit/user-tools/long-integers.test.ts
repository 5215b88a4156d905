import { expect, test } from 'vitest';
import { calling, http, resultsOf, startServer, user } from './support.js';

const [ID, NEXT] = ['1790000000000000123', '1790000000000000124'];
const integer = { type: 'integer', minimum: 1 };
const object = (properties, rest?) => ({ type: 'object', properties, ...rest });

async function withTool(method, path, fields?, answer = '{}') {
  const server = await startServer((_, response) => response.end(answer));
  const me = user({ allowHosts: [server.host] });
  await me.put('tool', http(method, server.origin + path, fields));
  return { server, me, call: (input?) => me.call('tool', input) };
}

test('a 64-bit id keeps every digit in a path, a query, a header and a JSON body', async () => {
  const ids = { type: 'array', items: { $ref: '#/$defs/id' }, uniqueItems: true };
  const note = { anyOf: [object({ parent: integer, text: { type: 'string' } }), { type: 'null' }] };
  const inputSchema = object(
    { id: integer, after: integer, shop: integer, ids, note },
    { $defs: { id: integer } },
  );
  const request = { headers: { 'X-Shop': '{shop}' } };
  const { server, call } = await withTool('PUT', '/notes/{id}{?after}', { inputSchema, request });
  await call({ id: ID, after: ID, shop: ID, ids: [ID, NEXT, 7], note: { parent: ID, text: ID } });
  expect(server.requests[0]).toMatchObject({
    url: `/notes/${ID}?after=${ID}`,
    headers: { 'x-shop': ID },
    body: `{"ids":[${ID},${NEXT},7],"note":{"parent":${ID},"text":"${ID}"}}`,
  });
});

test.each([`-${ID}`, `${ID}x`, '12'])('the text %s is still held to the schema', async (id) => {
  const { call } = await withTool('GET', '/{id}', { inputSchema: object({ id: integer }) });
  await expect(call({ id })).rejects.toThrow('Invalid arguments');
});

test.each([
  [{ id: Number(ID) }, object({ id: integer })],
  [{ id: 1e24 }, object({ id: integer })],
  [{ id: 1, list: [{ of: -Number(ID) }] }, object({ id: integer })],
  [{ id: '1', more: Number(ID + ID) }, undefined],
])('a rounded integer is neither offered for approval nor sent (%j)', async (input, inputSchema) => {
  const { server, me } = await withTool('DELETE', '/notes/{id}', { inputSchema, approval: true });
  const tools = await me.userTools.load(me.uid);
  const response = await calling(['tool', input]).generate({ prompt: 'Go.', tools });
  expect(resultsOf(response)[0].output.error).toContain('Give all its digits as text');
  expect([response.interrupts, server.connections]).toEqual([[], 0]);
});

test('a large measurement is sent', async () => {
  const { server, call } = await withTool('POST', '/', { inputSchema: object({ mass: { type: 'number' } }) });
  await call({ mass: 2 ** 80, atoms: 6.02e23 });
  expect(JSON.parse(server.requests[0].body)).toEqual({ mass: 2 ** 80, atoms: 6.02e23 });
});

test('a 64-bit id in a response passes for an integer in the output schema', async () => {
  const answer = `{"id":${ID},"text":"\\\\\\":${ID}"}`;
  const { call } = await withTool('GET', '/', { outputSchema: object({ id: integer }) }, answer);
  expect(await call()).toEqual({ id: ID, text: `\\":${ID}` });
});
