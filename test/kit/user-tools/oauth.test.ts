import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { CUTS } from '../../support/proxy.js';
import { behindProxy, http, json, startServer, user } from './support.js';

/** A provider that accepts each refresh token once, and only the newest access token. */
async function connect({
  expiresIn = 3600,
  grant = {},
  refusal = [400, 'invalid_grant'],
  reach = (server) => server,
} = {}) {
  const state = { issued: 0, revoked: false };
  const tokens = await startServer(({ body }, response) => {
    if (new URLSearchParams(body).get('refresh_token') !== `refresh-token-${state.issued}`) {
      return json(response, { error: refusal[1], echo: body }, refusal[0]);
    }
    state.revoked = false;
    const n = ++state.issued;
    json(response, {
      access_token: `access-token-${n}`,
      refresh_token: `refresh-token-${n}`,
      expires_in: expiresIn,
    });
  });
  const api = await startServer(({ headers }, response) => {
    const valid = !state.revoked && headers.authorization === `Bearer access-token-${state.issued}`;
    json(response, headers.authorization, valid ? 200 : 401);
  });
  const [toTokens, toApi] = await Promise.all([tokens, api].map(reach));
  const me = user({ allowHosts: [toTokens.host, toApi.host] });
  const value = {
    tokenUrl: toTokens.origin,
    clientId: 'id',
    clientSecret: 'client-secret',
    refreshToken: 'refresh-token-0',
  };
  await me.putSecret('account', { ...value, ...grant }, toApi.origin);
  await me.put('tool', http('POST', toApi.origin, { auth: { type: 'oauth2', secret: 'account' } }));
  return { me, api, tokens, state };
}

test('calls at once share one refresh, and its token is kept for later calls and hidden', async () => {
  const { me, tokens } = await connect();
  const outputs = await Promise.all(Array.from({ length: 8 }, () => me.call('tool')));
  expect([...outputs, await me.call('tool')]).toEqual(Array(9).fill('Bearer [redacted]'));
  expect(tokens.requests.map(({ body }) => body)).toEqual([
    'grant_type=refresh_token&refresh_token=refresh-token-0&client_id=id&client_secret=client-secret',
  ]);
});

test('an expired token is refreshed with the newest refresh token, before it is refused', async () => {
  const { me, api } = await connect({ expiresIn: 0.01 });
  await me.call('tool');
  await sleep(20);
  await me.call('tool');
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([
    'Bearer access-token-1',
    'Bearer access-token-2',
  ]);
});

test('a token that the server rejects early is replaced, and the call goes through', async () => {
  const { me, state } = await connect();
  await me.call('tool');
  state.revoked = true;
  expect(await me.call('tool')).toBe('Bearer [redacted]');
  expect(state.issued).toBe(2);
});

test.each([
  [400, 'invalid_grant'],
  [200, 'bad_refresh_token'],
])(
  'a refusal with %i and %s says to connect again, leaks nothing and blocks no later try',
  async (...refusal) => {
    const { me, api, tokens } = await connect({ grant: { refreshToken: 'refresh-token-revoked' }, refusal });
    for (const _ of [1, 2]) {
      const { message } = await me.call('tool').catch((error) => error);
      expect(message).toContain(`(${refusal[1]}). The user must connect the account again`);
      expect(message).not.toMatch(/refresh-token|client-secret/);
    }
    expect([tokens.requests.length, api.connections]).toEqual([2, 0]);
  },
);

test('the client secret can go by basic authentication', async () => {
  const { me, tokens } = await connect({ grant: { clientAuth: 'basic' } });
  await me.call('tool');
  expect(tokens.requests[0].headers.authorization).toBe(`Basic ${btoa('id:client-secret')}`);
  expect(tokens.requests[0].body).not.toContain('client');
});

test('the token URL must be allowed too', async () => {
  const unlisted = await startServer();
  await expect(connect({ grant: { tokenUrl: unlisted.origin } })).rejects.toThrow(
    `${unlisted.host} is not allowed`,
  );
});

test('on a slow network, calls at once still share one refresh', async () => {
  const { me, tokens, api } = await connect({ reach: (server, seed) => behindProxy(server, { seed }) });
  const outputs = await Promise.all(Array.from({ length: 8 }, () => me.call('tool')));
  expect(outputs).toEqual(Array(8).fill('Bearer [redacted]'));
  expect([tokens.requests.length, api.requests.length]).toEqual([1, 8]);
});

test('when a refresh is cut off, the error says that nothing was sent only if that is true', async () => {
  const cases = CUTS.flatMap((cut) => [false, true].map((afterRefusal) => ({ cut, afterRefusal })));
  await Promise.all(
    cases.map(async ({ cut, afterRefusal }, seed) => {
      const toTokens = { seed };
      const reach = (server, index) => behindProxy(server, index === 0 ? toTokens : { seed });
      const { me, api, state } = await connect({ reach });
      if (afterRefusal) await me.call('tool');
      state.revoked = true;
      toTokens.cut = () => cut;
      const before = api.requests.length;
      const { message } = await me.call('tool').catch((error) => error);
      expect(message).toContain('could not be refreshed');
      expect([api.requests.length > before, message.includes('Nothing was sent')]).toEqual([
        afterRefusal,
        !afterRefusal,
      ]);
    }),
  );
});
