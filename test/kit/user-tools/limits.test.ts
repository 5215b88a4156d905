import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { countOperations } from '../../support/count-operations.js';
import { user } from './support.js';

const origin = 'https://api.example.test';
const allowHosts = ['api.example.test'];
const client = { kind: 'client' };
const exhausted = { code: 'resource-exhausted' };
const tiny = (count) => Array(count).fill({});
const withEntries = (count) => ({ ...client, inputSchema: { default: tiny(count) } });
const outcomes = async (promises) =>
  (await Promise.allSettled(promises)).filter(({ status }) => status === 'fulfilled');

describe('tiny objects', () => {
  test("count towards a user's total, across documents and as text", async () => {
    const me = user({ limits: { maxEntries: 1000 } });
    await me.put('a', withEntries(600));
    await expect(me.put('b', withEntries(600))).rejects.toThrow('1000 fields and list items');
    await expect(
      me.put('b', { ...client, inputSchema: JSON.stringify({ default: tiny(600) }) }),
    ).rejects.toMatchObject(exhausted);
    await me.put('a', withEntries(900));
    expect(await me.names()).toEqual(['a']);
  });

  test('are refused while an import expands them', async () => {
    const me = user({ allowHosts, limits: { maxEntries: 10_000 } });
    const get = { parameters: [{ name: 'q', in: 'query', schema: { $ref: '#/components/schemas/list' } }] };
    const document = JSON.stringify({
      openapi: '3.1.0',
      servers: [{ url: origin }],
      components: { schemas: { list: { type: 'array', default: tiny(1000) } } },
      paths: Object.fromEntries(tiny(20).map((_, n) => [`/${n}`, { get }])),
    });
    await expect(me.send({ op: 'importOpenApi', name: 'api', document })).rejects.toMatchObject({
      details: { reason: 'too-large' },
    });
  });

  test('in a set that is parsed in slices load whole, however wide an object is', async () => {
    const me = user({ allowHosts });
    const wide = Object.fromEntries(tiny(160_000).map((_, n) => [`k${n}`, 0]));
    const tools = [
      { name: 'first', description: '', inputSchema: {}, wide },
      { name: 'last', description: '', inputSchema: {} },
    ];
    const pinned = gzipSync(JSON.stringify({ format: 1, tools, skipped: [] }));
    await me.write('set', { kind: 'mcp', url: origin, pinned });
    expect(await me.names()).toEqual(['first', 'last']);
  });

  test('that are stored already set their document aside, which can be deleted, and no other', async () => {
    const me = user({ allowHosts });
    const tools = [{ name: 'huge', inputSchema: { default: tiny(600_000) } }];
    const pinned = gzipSync(JSON.stringify({ format: 1, tools, skipped: [] }));
    await me.write('huge', { kind: 'mcp', url: origin, pinned });
    await me.put('small', client);
    expect(await me.send({ op: 'list' })).toMatchObject({
      documents: [{ problem: expect.stringContaining('500000 fields') }, { tools: ['small'] }],
    });
    await me.send({ op: 'delete', name: 'huge' });
    expect(await me.listing('huge')).toBeUndefined();
  });
});

test('a document cannot grow into the room of a newer one, but a user over the limit can still tidy up', async () => {
  const me = user({ limits: { maxTools: 2, maxEntries: 1000 } });
  await me.put('off', { ...client, enabled: false });
  await me.put('older', withEntries(300));
  await me.put('newer', withEntries(600));
  await expect(me.put('older', withEntries(600))).rejects.toMatchObject(exhausted);
  await expect(me.put('off', client)).rejects.toThrow('A user may have 2 tools');
  expect(await me.names()).toEqual(['older', 'newer']);

  const stricter = user({ limits: { maxEntries: 500 } }, me.uid);
  expect((await stricter.put('older', withEntries(200))).tools).toEqual(['older']);
});

test('settings that are nested without end are refused by name', async () => {
  const settings = `{"a": ${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
  await expect(user().put('tool', { kind: 'catalog', uses: 'any', settings })).rejects.toThrow(
    'settings: is nested too deeply',
  );
});

test('a long list of headers is stored, and comes back whole', async () => {
  const me = user({ allowHosts });
  const headers = Object.fromEntries(tiny(200).map((_, n) => [`x-${n}`, 'on']));
  await me.put('tool', { kind: 'http', request: { url: origin, headers } });
  expect((await me.listing('tool')).tool.request.headers).toEqual(headers);
});

test('secrets that are stored at once fill the limit exactly', async () => {
  const me = user({ allowHosts, limits: { maxSecrets: 5 } });
  const stored = await outcomes(tiny(12).map((_, n) => me.putSecret(`key${n}`, 'secret', origin)));
  expect([stored.length, (await me.send({ op: 'list' })).secrets.length]).toEqual([5, 5]);
});

test('a save reads each document once, and writes one', async () => {
  const me = user();
  await Promise.all(tiny(30).map((_, n) => me.write(`tool${n}`, client)));
  const operations = countOperations();
  await me.put('new', client);
  expect(operations.now()).toMatchObject({ reads: 30, writes: 1 });
});

describe('the rate limit', () => {
  const ask = (me) => me.send({ op: 'deleteSecret', name: 'key' });

  test('refuses a user for the rest of the minute at no cost, but no other user and no server code', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const me = user({ limits: { requestsPerMinute: 30 } });
    expect(await outcomes(tiny(35).map(() => ask(me)))).toHaveLength(30);
    vi.advanceTimersByTime(15_000);
    const operations = countOperations();
    await expect(ask(me)).rejects.toMatchObject({
      ...exhausted,
      details: { reason: 'too-many-requests', retryAfterSeconds: 45 },
    });
    expect(operations.now()).toMatchObject({ reads: 0, writes: 0 });
    await me.userTools.put(me.uid, 'tool', client);
    await me.callable.run({ data: { op: 'list' }, auth: { uid: `not-${me.uid}`, token: {} } });
    vi.advanceTimersByTime(45_000);
    expect(await outcomes(tiny(35).map(() => ask(me)))).toHaveLength(30);
  });

  test('is shared between instances, beyond the 20 requests that each takes on trust', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const options = { limits: { requestsPerMinute: 50 } };
    const first = user(options);
    expect(await outcomes(tiny(50).map(() => ask(first)))).toHaveLength(50);
    const second = user(options, first.uid);
    expect(await outcomes(tiny(50).map(() => ask(second)))).toHaveLength(20);
  });

  test('counts an upload by its size', async () => {
    const me = user({ limits: { requestsPerMinute: 10 } });
    const document = JSON.stringify({
      openapi: '3.1.0',
      paths: {},
      info: { description: 'x'.repeat(600_000) },
    });
    await me.send({ op: 'previewOpenApi', document });
    await expect(me.send({ op: 'previewOpenApi', document })).rejects.toMatchObject(exhausted);
  });
});

describe('tools that were loaded before', () => {
  test('are reused until their document changes, however it is changed', async () => {
    const me = user();
    await me.write('kept', client);
    await me.write('changed', { ...client, description: 'Before.' });
    const before = await me.userTools.load(me.uid);
    await me.write('changed', { ...client, description: 'After.' });
    const after = await me.userTools.load(me.uid);
    expect(after[0]).toBe(before[0]);
    expect(after[1].description).toBe('After.');
  });

  test("are never another user's, even when one commit wrote both", async () => {
    const me = user();
    const homes = [me.home, me.home.parent.doc(`not-${me.uid}`)];
    const batch = me.home.firestore.batch();
    for (const home of homes)
      batch.set(home.collection('rekindleTools').doc('tool'), { ...client, description: home.id });
    await batch.commit();
    for (const { id } of homes) expect((await me.userTools.load(id))[0].description).toBe(id);
  });
});
