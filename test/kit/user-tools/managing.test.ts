import { rekindle } from 'rekindle';
import { onCallFlow } from 'rekindle/firebase';
import { describe, expect, test } from 'vitest';
import { http, json, startServer, user } from './support.js';

const origin = 'https://api.example.test';
const allowHosts = ['*.example.test'];
const client = { kind: 'client' };
const taken = { code: 'already-exists', details: { reason: 'name-taken' } };
const withKey = http('GET', `${origin}/a`, { auth: { type: 'bearer', secret: 'key' } });
const reasons = ({ warnings }) => warnings?.map(({ reason, name }) => `${reason} ${name}`);

function api(ids, more = {}) {
  const paths = ids.map((id) => [`/${id}`, { get: { operationId: id, summary: `Does ${id}.` } }]);
  return JSON.stringify({
    openapi: '3.1.0',
    servers: [{ url: origin }],
    paths: Object.fromEntries(paths),
    ...more,
  });
}

describe('with overwrite: false', () => {
  test('of two windows that save under one name, one is told that it is taken', async () => {
    const me = user();
    const saves = await Promise.allSettled(
      ['first', 'second'].map((description) =>
        me.send({ op: 'put', name: 'tool', tool: { ...client, description }, overwrite: false }),
      ),
    );
    const winner = saves.findIndex(({ status }) => status === 'fulfilled');
    expect(saves[1 - winner].reason).toMatchObject(taken);
    expect((await me.listing('tool')).tool.description).toBe(['first', 'second'][winner]);
  });

  test('an import or a secret replaces nothing', async () => {
    const me = user({ allowHosts });
    await me.put('shop', client);
    await expect(
      me.send({ op: 'importOpenApi', name: 'shop', document: api(['a']), overwrite: false }),
    ).rejects.toMatchObject(taken);
    const secret = { op: 'putSecret', name: 'key', value: 'secret', overwrite: false };
    await me.send({ ...secret, origin });
    await expect(me.send({ ...secret, origin: 'https://b.example.test' })).rejects.toMatchObject(taken);
    expect(await me.send({ op: 'list' })).toMatchObject({
      documents: [{ kind: 'client' }],
      secrets: [{ origin }],
    });
  });
});

describe('a warning', () => {
  test('says when a secret is missing, for another origin or deleted', async () => {
    const me = user({ allowHosts });
    expect(reasons(await me.put('tool', withKey))).toEqual(['secret-missing key']);
    await me.putSecret('key', 'secret', 'https://other.example.test');
    expect(reasons(await me.put('tool', withKey))).toEqual(['secret-origin key']);
    await me.putSecret('key', 'secret', origin);
    const healthy = await me.listing('tool');
    expect([healthy.warnings, healthy.secrets]).toEqual([
      undefined,
      [{ name: 'key', origin, type: 'bearer' }],
    ]);
    await me.send({ op: 'deleteSecret', name: 'key' });
    expect(reasons(await me.listing('tool'))).toEqual(['secret-missing key']);
  });

  test("ends once one of an API's ways to sign in has its secret", async () => {
    const me = user({ allowHosts });
    const securitySchemes = {
      a: { type: 'http', scheme: 'bearer' },
      b: { type: 'apiKey', in: 'header', name: 'key' },
    };
    const document = api(['get'], { components: { securitySchemes }, security: [{ a: [] }, { b: [] }] });
    expect(reasons(await me.send({ op: 'importOpenApi', name: 'shop', document }))).toContain(
      'secret-missing shop_a',
    );
    await me.putSecret('shop_a', 'secret');
    expect((await me.listing('shop')).warnings).toBeUndefined();
  });

  test("says when a tool is named like the app's own", async () => {
    const ai = rekindle();
    onCallFlow(ai.defineFlow('assistant', () => 'Hello.'));
    ai.defineTool({ name: 'appRefund' }, () => 'done');
    const me = user({ allowHosts });
    expect(reasons(await me.put('appRefund', client))).toEqual(['tool-shadowed appRefund']);
    expect(reasons(await me.listing('appRefund'))).toEqual(['tool-shadowed appRefund']);
  });
});

describe('rename', () => {
  test('moves a tool or a set, and can be repeated', async () => {
    const me = user({ allowHosts, limits: { maxDocuments: 2 } });
    await me.put('old', client);
    await me.send({ op: 'importOpenApi', name: 'shop', document: api(['a']) });
    const rename = { op: 'rename', name: 'old', to: ' new ' };
    expect(await me.send(rename)).toEqual({ name: 'new', tools: ['new'], skipped: [] });
    expect(await me.send(rename)).toMatchObject({ name: 'new' });
    await me.send({ op: 'rename', name: 'shop', to: 'store' });
    expect((await me.send({ op: 'list' })).documents.map(({ name, tools }) => [name, tools])).toEqual([
      ['new', ['new']],
      ['store', ['a']],
    ]);
  });

  test('also moves a document that is set aside', async () => {
    const me = user();
    await me.write('old', { ...client, aproval: true });
    await me.send({ op: 'rename', name: 'old', to: 'new' });
    expect((await me.listing('new')).problem).toContain('aproval');
  });

  test('changes nothing when the new name is taken or invalid, or the old one unknown', async () => {
    const me = user();
    await me.put('a', client);
    await me.put('b', client);
    await expect(me.send({ op: 'rename', name: 'a', to: 'b' })).rejects.toMatchObject(taken);
    await expect(me.send({ op: 'rename', name: 'a', to: 'x/y' })).rejects.toThrow('to: must be');
    await expect(me.send({ op: 'rename', name: 'c', to: 'd' })).rejects.toMatchObject({ code: 'not-found' });
    expect(await me.names()).toEqual(['a', 'b']);
  });
});

test("a document that is set aside is listed with its fields, without the app's notes", async () => {
  const me = user();
  await me.write('tool', { ...client, aproval: true, description: 'Rings.', Notes: 'A difficult customer.' });
  const { fields, tool } = await me.listing('tool');
  expect([fields, tool]).toEqual([{ ...client, aproval: true, description: 'Rings.' }, undefined]);
});

describe('an OAuth grant pasted as text', () => {
  test('is used as a grant', async () => {
    const server = await startServer((_request, response) => json(response, { access_token: 'fresh-token' }));
    const me = user({ allowHosts: [server.host] });
    const grant = {
      token_url: `${server.origin}/token`,
      client_id: 'app',
      refresh_token: 'refresh',
      scope: 'all',
    };
    await me.putSecret('key', `\uFEFF${JSON.stringify(grant, null, 2)}\r\n`, server.origin);
    await me.put('tool', http('GET', `${server.origin}/a`, { auth: withKey.auth }));
    await me.call('tool');
    expect(server.requests.at(-1).headers.authorization).toBe('Bearer fresh-token');
  });

  test.each([
    ['{"access_token": "a", "refresh_token": "b"}', 'value.tokenUrl: is missing'],
    ['{“refreshToken”: “b”}', 'straight double quotes'],
  ])('is refused if it cannot be one: %s', async (value, cause) => {
    await expect(user({ allowHosts }).putSecret('key', value, origin)).rejects.toThrow(cause);
  });

  test('is not seen in other JSON, which some services take as a key', async () => {
    expect(await user({ allowHosts }).putSecret('key', '{"id": "a"}', origin)).toEqual({
      name: 'key',
      origin,
    });
  });
});

describe('importing again', () => {
  const baseUrl = 'https://staging.example.test';
  const newer = api(['list', 'read', 'erase']);

  async function withShop() {
    const me = user({ allowHosts });
    const document = api(['list', 'read', 'old', 'erase']);
    await me.send({
      op: 'importOpenApi',
      name: 'shop',
      document,
      baseUrl,
      operations: ['list', 'read', 'old'],
    });
    await me.put('shop', { kind: 'openapi', baseUrl, only: ['list', 'old'] });
    return me;
  }

  test('keeps the server and the chosen operations, and names those that are gone', async () => {
    const me = await withShop();
    const again = { op: 'importOpenApi', name: 'shop', document: newer, again: true };
    expect(await me.send(again)).toMatchObject({ tools: ['list'], skipped: [{ name: 'old' }] });
    expect((await me.listing('shop')).tool).toEqual({ kind: 'openapi', baseUrl, only: ['list'] });
    expect((await me.send({ ...again, operations: ['list', 'read', 'erase'] })).tools).toEqual([
      'list',
      'erase',
    ]);
    await expect(me.send({ ...again, name: 'other' })).rejects.toMatchObject({ code: 'not-found' });
  });

  test('can start from a list of the operations, which saves nothing', async () => {
    const me = await withShop();
    const { baseUrl, operations } = await me.send({ op: 'previewOpenApi', name: 'shop', document: newer });
    expect(baseUrl).toBe(origin);
    expect(operations[0]).toEqual({
      name: 'list',
      method: 'GET',
      path: '/list',
      summary: 'Does list.',
      imported: true,
    });
    expect(operations.map(({ imported }) => imported)).toEqual([true, true, false]);
    expect(await me.names()).toEqual(['list', 'old']);
  });
});
