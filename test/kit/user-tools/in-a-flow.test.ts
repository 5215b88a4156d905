import { z } from 'rekindle';
import { defineCatalogTool, onCallFlow } from 'rekindle/firebase';
import { expect, test } from 'vitest';
import { call, withGemini } from '../../support/gemini.js';
import { startEverythingServer } from './everything-server.js';
import { api, body, object } from './openapi-support.js';
import { firestore, http, json, startServer, user } from './support.js';

/** A deployed assistant with this user's tools, and the stand-in playing `script`. */
async function assistant(me, script, options = {}) {
  const { ai, requests } = await withGemini(script);
  const flow = ai.defineFlow(
    'assistant',
    async () => (await ai.chat({ tools: await me.userTools.load(), ...options }).send('Go.')).text,
  );
  const callable = onCallFlow({ firestore: () => firestore }, flow);
  const send = (data) => callable.run({ data, auth: { uid: me.uid, token: {} } });
  const answer = ({ threadId, interrupts }, fields = { approve: true }) =>
    send({ op: 'resume', threadId, answers: interrupts.map(({ id }) => ({ id, ...fields })) });
  const lastResults = () =>
    requests
      .at(-1)
      .body.contents.at(-1)
      .parts.map((part) => part.functionResponse);
  return { start: () => send({ op: 'start' }), answer, requests, lastResults };
}

test("a stored mcp document drives MCP's reference server through a pause and a resume", async () => {
  const host = await startEverythingServer();
  const me = user({ allowHosts: [host] });
  const { tools } = await me.put('everything', { kind: 'mcp', url: `http://${host}/mcp` });
  const calls = [
    { name: 'get-sum', args: { a: 2, b: 3 } },
    { name: 'get-tiny-image' },
    { name: 'get-structured-content', args: { location: 'Chicago' } },
  ];
  const { start, answer, requests, lastResults } = await assistant(me, [{ calls }, 'Five.']);

  const paused = await start();
  expect(requests[0].body.tools[0].functionDeclarations.map(({ name }) => name)).toEqual(tools);
  expect(paused.interrupts.map(({ kind, tool }) => [kind, tool])).toEqual(
    calls.map(({ name }) => ['approval', name]),
  );
  expect(await answer(paused)).toMatchObject({ status: 'done', output: 'Five.' });
  const [sum, image, weather] = lastResults();
  expect(sum.response.output).toBe('The sum of 2 and 3 is 5.');
  expect(image.parts[0].inlineData.mimeType).toBe('image/png');
  expect(weather.response.output.temperature).toEqual(expect.any(Number));
});

test('a client tool is answered by the device, within its output schema', async () => {
  const me = user();
  await me.put('où suis-je', { kind: 'client', outputSchema: { type: 'string' } });
  const callFirst = ({ body }) => call(body.tools[0].functionDeclarations[0].name);
  const { start, answer, lastResults } = await assistant(me, [callFirst, 'Done.']);
  const paused = await start();
  expect(paused.interrupts).toMatchObject([
    { kind: 'input', tool: 'où suis-je', answerSchema: { type: 'string' } },
  ]);
  await expect(answer(paused, { output: 7 })).rejects.toMatchObject({ code: 'invalid-argument' });
  await answer(paused, { output: 'Lyon' });
  expect(lastResults()[0].response).toEqual({ output: 'Lyon' });
});

test.each([
  ['URL', (origin) => http('POST', `${origin}/other`, { approval: true })],
  [
    'headers',
    (origin) => http('POST', origin, { approval: true, request: { headers: { 'X-Account': '2' } } }),
  ],
  [
    'auth',
    (origin) =>
      http('POST', origin, { approval: true, auth: { type: 'bearer', secret: 'key', optional: true } }),
  ],
])('a change to the %s during an approval asks again', async (_name, changed) => {
  const server = await startServer();
  const me = user({ allowHosts: [server.host] });
  await me.put('pay', http('POST', server.origin, { approval: true }));
  const { start, answer } = await assistant(me, [call('pay'), 'Paid.']);
  const paused = await start();
  await me.put('pay', changed(server.origin));
  const again = await answer(paused);
  expect([again.interrupts[0].kind, server.connections]).toEqual(['approval', 0]);
  expect((await answer(again)).status).toBe('done');
  expect(server.requests).toHaveLength(1);
});

test("a change to a catalog tool's settings during an approval asks again", async () => {
  const paid = [];
  const settingsSchema = z.object({ to: z.string() });
  const pay = defineCatalogTool({ name: 'pay', approval: true, settingsSchema }, (_input, { settings }) =>
    paid.push(settings.to),
  );
  const me = user({ catalog: [pay] });
  await me.put('pay', { kind: 'catalog', uses: 'pay', settings: { to: 'a' } });
  const { start, answer } = await assistant(me, [call('pay')]);
  const paused = await start();
  await me.put('pay', { kind: 'catalog', uses: 'pay', settings: { to: 'b' } });
  expect([(await answer(paused)).status, paid]).toEqual(['interrupted', []]);
});

test.each([
  ['times out', () => {}],
  ['loses its connection', (_, response) => response.destroy()],
])('a POST that %s after it was sent is put to a person, and not sent again', async (_name, handle) => {
  const server = await startServer(handle);
  const me = user({ allowHosts: [server.host] });
  await me.put('pay', http('POST', server.origin, { timeoutSeconds: 1 }));
  const { start } = await assistant(me, [call('pay')]);
  expect((await start()).interrupts).toMatchObject([{ kind: 'uncertain', metadata: { method: 'POST' } }]);
  expect(server.requests).toHaveLength(1);
});

test('a GET that loses its connection is sent again with the same key', async () => {
  const server = await startServer((_, response) =>
    server.requests.length > 1 ? json(response, 1) : response.destroy(),
  );
  const me = user({ allowHosts: [server.host] });
  await me.put('read', http('GET', server.origin));
  const { start, lastResults } = await assistant(me, [call('read'), 'Done.']);
  await start();
  const [first, second] = server.requests.map(({ headers }) => headers['idempotency-key']);
  expect([lastResults()[0].response, second]).toEqual([{ output: 1 }, first]);
});

test('a tool that a search found is still declared when the run resumes', async () => {
  const me = user();
  for (const name of ['locate', 'photograph', 'record', 'vibrate']) await me.put(name, { kind: 'client' });
  const script = [call('search_tools', { query: 'vibrate' }), call('vibrate'), 'Done.'];
  const { start, answer, requests } = await assistant(me, script, { maxDeclaredTools: 3 });
  await answer(await start(), { output: true });
  expect(requests[2].body.tools[0].functionDeclarations.map(({ name }) => name)).toEqual([
    'search_tools',
    'vibrate',
  ]);
});

test('a run with hundreds of tools searches, pauses and resumes', async () => {
  const server = await startServer();
  const me = user({ allowHosts: [server.host] });
  const operation = (n) => [`/things/${n}`, { post: { operationId: n === 7 ? 'feedWalrus' : `op${n}` } }];
  const paths = Object.fromEntries(Array.from({ length: 300 }, (_, n) => operation(n)));
  const document = JSON.stringify({ openapi: '3.1.0', paths });
  await me.send({ op: 'importOpenApi', name: 'zoo', document, baseUrl: server.origin });
  const script = [call('search_tools', { query: 'walrus' }), call('feedWalrus'), 'Fed.'];
  const { start, answer } = await assistant(me, script);
  expect(await answer(await start())).toMatchObject({ status: 'done', output: 'Fed.' });
  expect(server.requests.map(({ url }) => url)).toEqual(['/things/7']);
});

test("a person's edit of an imported call may hold a 64-bit id and a server's own format", async () => {
  const server = await startServer();
  const me = user({ allowHosts: [server.host] });
  const post = body(object({ id: { type: 'integer' }, at: { type: 'string', format: 'time' } }));
  const document = JSON.stringify(api({ '/a': { post } }));
  await me.send({ op: 'importOpenApi', name: 'shop', document, baseUrl: server.origin });
  const { start, answer } = await assistant(me, [call('post_a', { id: 1 }), 'Done.']);
  const paused = await start();
  await expect(answer(paused, { approve: true, input: { id: 'x' } })).rejects.toThrow('Invalid input');
  await answer(paused, { approve: true, input: { id: '1790000000000000123', at: '08:30:00' } });
  expect(server.requests.map((each) => each.body)).toEqual(['{"id":1790000000000000123,"at":"08:30:00"}']);
});

test('a call that is sent again after it was cut off is not said to be unsent, when the server has gone', async () => {
  const server = await startServer(() => server.close());
  const me = user({ allowHosts: [server.host] });
  await me.put('pay', http('POST', server.origin, { idempotent: true }));
  const { start, lastResults } = await assistant(me, [call('pay'), 'Done.']);
  await start();
  expect(server.requests).toHaveLength(1);
  expect(lastResults()[0].response.error).toContain('An earlier attempt gave no result');
  expect(lastResults()[0].response.error).not.toContain('Nothing was sent');
});
