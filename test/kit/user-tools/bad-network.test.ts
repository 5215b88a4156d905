import { expect, onTestFinished, test } from 'vitest';
import { CUTS, startProxy } from '../../support/proxy.js';
import { http, json, startServer, user } from './support.js';

const ids = Array.from({ length: 60 }, (_, index) => String(index));
const answer = (id) => ({ id, text: 'Köln, 東京 🌧 '.repeat(50) });

/** Makes all the calls at once, and gives each one's outcome beside how often the server saw it. */
async function callThroughProxy(method, options) {
  const server = await startServer(({ url }, response) => json(response, answer(url.slice(1))));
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
