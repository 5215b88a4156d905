import { once } from 'node:events';
import { createServer, type OutgoingHttpHeaders, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { startConsole } from '../../../tools/console/server.js';
import { folder } from '../../support/cli.js';

const app = folder({ 'package.json': { type: 'module' }, 'index.js': 'throw new Error("A typo.");' });
const reached: string[] = [];
const emulators = createServer((incoming, response) => {
  reached.push(incoming.url);
  response.end('{"userInfo": [{"localId": "ada"}]}');
});
let served: Awaited<ReturnType<typeof startConsole>>;

beforeAll(async () => {
  await once(emulators.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(emulators.address() as AddressInfo).port}`;
  served = await startConsole({
    port: 0,
    projectId: 'demo-console',
    region: 'us-central1',
    hosts: { functions: host, auth: host, firestore: host },
    bundlePath: join(app.root, 'index.js'),
  });
});
beforeEach(() => {
  reached.length = 0;
});
afterAll(async () => {
  await served?.close();
  emulators.close().closeAllConnections();
  await app.remove();
});

/** Always connects to the test's own console. `fetch` would not let the Host header be set. */
async function send(path: string, headers: OutgoingHttpHeaders = {}, body?: string) {
  const sent = request(served.url + path, {
    method: body === undefined ? 'GET' : 'POST',
    headers: { 'content-type': 'application/json', ...headers },
  });
  const [response] = await once(sent.end(body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('its own page is answered, under either name of this machine', async () => {
  const { port } = new URL(served.url);
  for (const host of [`127.0.0.1:${port}`, `localhost:${port}`]) {
    const { body } = await send('/api/users', { host, origin: `http://${host}` }, '[]');
    expect(JSON.parse(body)).toEqual({ result: [{ uid: 'ada', claims: {} }] });
  }
  expect(reached).toHaveLength(2);
});

test.each([
  { origin: 'https://other.example' },
  { origin: 'http://127.0.0.1:1' },
  { origin: 'null' },
  { host: 'other.example' },
  { host: 'localhost.other.example' },
  { host: 'other.example', origin: 'http://other.example' },
])('a request with %j is refused, and does nothing', async (headers) => {
  expect((await send('/api/saveUser', headers, '[{"uid": "eve"}]')).status).toBe(403);
  expect((await send('/', headers)).status).toBe(403);
  expect(reached).toEqual([]);
});

test('a plain form or link, which any site can aim here, does nothing', async () => {
  expect((await send('/api/users', { 'content-type': 'text/plain' }, '[]')).status).toBe(415);
  expect((await send('/api/users')).status).toBe(404);
  expect(reached).toEqual([]);
});

test('a malformed request is refused', async () => {
  expect((await send('/api/users', {}, '{')).status).toBe(400);
  expect((await send('/api/constructor', {}, '[]')).status).toBe(404);
  expect((await send('/app.mjs')).status).toBe(404);
});

test('the page runs only its own scripts, and cannot be framed', async () => {
  const { status, headers } = await send('/');
  expect(status).toBe(200);
  expect(headers['content-security-policy']).toMatch(/^default-src 'self';.*frame-ancestors 'none'/);
});

test('an app that fails to load is reported, and the console stays up', async () => {
  expect(await send('/api/functions', {}, '[]')).toMatchObject({ status: 500, body: '{"error":"A typo."}' });
  expect((await send('/api/project', {}, '[]')).status).toBe(200);
});
