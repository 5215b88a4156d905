import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { CUTS, startProxy } from '../../support/proxy.js';
import { http, json, startServer, user } from './support.js';

const ids = Array.from({ length: 60 }, (_, index) => String(index));
const answer = (id) => ({ id, text: 'Köln, 東京 🌧 '.repeat(50) });

/** Makes all the calls at once, and gives each one's outcome beside how often the server saw it. */
async function callThroughProxy(
  method,
  options,
  handle = ({ url }, response) => json(response, answer(url.slice(1))),
) {
  const server = await startServer(handle);
  const proxy = await startProxy(server.port, options);
  onTestFinished(proxy.close);
  const me = user({ allowHosts: [proxy.host] });
  await me.put('tool', http(method, `${proxy.origin}/{id}`));
  const [tool] = await me.userTools.load(me.uid);
  const settled = await Promise.allSettled(ids.map((id) => tool({ id })));
  const calls = settled.map(({ value, reason }, id) => ({
    id: String(id),
    value,
    error: reason,
    seen: server.requests.filter(({ url }) => url === `/${id}`).length,
  }));
  return { calls, cuts: proxy.cuts };
}

test.each(['GET', 'POST'])('a %s on a slow network is sent once, and its answer is whole', async (method) => {
  const { calls } = await callThroughProxy(method, { seed: 1 });
  expect(calls).toEqual(ids.map((id) => ({ id, value: answer(id), seen: 1 })));
});

test('when connections are cut, a POST is never repeated, half read or reported as not sent', async () => {
  const { calls, cuts } = await callThroughProxy('POST', { seed: 2, cut: 0.7 });
  expect(new Set(cuts)).toEqual(new Set(CUTS));
  for (const { id, value, error, seen } of calls) {
    expect(seen).toBeLessThanOrEqual(1);
    if (error) expect(seen ? ['unconfirmed'] : ['unconfirmed', 'not-connected']).toContain(error.reason);
    else if (value.note)
      expect([value.note, seen]).toEqual([expect.stringContaining('do not send it again'), 1]);
    else expect([value, seen]).toEqual([answer(id), 1]);
  }
});

test('when connections are cut, a redirected POST that arrived is never reported as not sent', async () => {
  const csv = gzipSync(Buffer.from('Köln;'.repeat(500), 'latin1'));
  const headers = { 'content-type': 'text/csv; charset=ISO-8859-1', 'content-encoding': 'gzip' };
  const { calls } = await callThroughProxy('POST', { seed: 3, cut: 0.3 }, ({ url }, response) =>
    url === '/moved'
      ? response.writeHead(200, headers).end(csv)
      : response.writeHead(303, { location: '/moved' }).end(),
  );
  const arrived = calls.filter(({ seen }) => seen > 0);
  const outcomes = arrived.map(({ value, error }) => error?.message ?? value.note ?? value);
  expect(arrived.filter(({ seen }) => seen > 1)).toEqual([]);
  expect(outcomes.join()).not.toContain('Nothing was sent');
  expect(new Set(outcomes.map((text) => text.replace(/:.*/s, '')))).toEqual(
    new Set(['Köln;'.repeat(500), 'Outcome unknown', 'The request was accepted']),
  );
});

test('a call that runs out of time before it connects is reported as not sent, and is not sent later', async () => {
  const server = await startServer();
  const lookups = [];
  const resolveHost = () => new Promise((resolve) => lookups.push(resolve));
  const me = user({ allowHosts: [`shop.example.test:${server.port}`], resolveHost });
  await me.put('tool', http('POST', `http://shop.example.test:${server.port}/`, { timeoutSeconds: 0.05 }));
  await expect(me.call('tool')).rejects.toThrow('(timed out). Nothing was sent.');
  for (const resolve of lookups) resolve(['127.0.0.1']);
  await fetch(server.origin);
  expect(server.connections).toBe(1);
});
