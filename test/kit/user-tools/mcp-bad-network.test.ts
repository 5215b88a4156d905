import { expect, test } from 'vitest';
import { CUTS } from '../../support/proxy.js';
import { ERAS, startMcpServer, stream, text } from './mcp-server.js';
import { behindProxy, user } from './support.js';

const ids = Array.from({ length: 40 }, (_, index) => `call-${index}-`);

/** Even calls are answered as a stream, odd ones as JSON. */
function answer({ arguments: { id: given } }, response, { id }) {
  const result = text(`${given} 東京 🌧`);
  if (ids.indexOf(given) % 2) return result;
  stream(response).write('id: 1\ndata:\n\n');
  response.end(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
}

/** Saves the server over a slow network, then makes all the calls at once under `cut`. */
async function callThroughProxy(era, seed, { cut, timeoutSeconds } = {}) {
  const server = await startMcpServer(era, { 'tools/call': answer });
  const network = { seed };
  const proxy = await behindProxy(server, network);
  const me = user({ allowHosts: [proxy.host] });
  const document = { kind: 'mcp', url: `${proxy.origin}/mcp`, approval: false };
  await me.put('server', document);
  network.cut = cut;
  const limits = { timeoutSeconds };
  const [work] = await user({ allowHosts: [proxy.host], limits }, me.uid).userTools.load(me.uid);
  const settled = await Promise.allSettled(ids.map((id) => work({ id })));
  // Whatever was still on its way when a call gave up has to arrive before it can be counted.
  if (timeoutSeconds) await new Promise((resolve) => setTimeout(resolve, 1200));
  const calls = settled.map(({ value, reason }, index) => ({
    output: value?.output,
    error: reason,
    seen: server.calls().filter(({ body }) => body.includes(ids[index])).length,
  }));
  return { calls, cuts: proxy.cuts };
}

function expectTruthful(calls) {
  for (const [index, { output, error, seen }] of calls.entries()) {
    if (!error) expect([output, seen]).toEqual([`${ids[index]} 東京 🌧`, 1]);
    else if (error.reason === 'unconfirmed') expect(seen).toBeLessThanOrEqual(1);
    else
      expect([error.message, seen]).toEqual([
        expect.stringMatching(/No tool was called|Nothing was sent/),
        0,
      ]);
  }
}

test('on a slow network each call is sent once, and none that reached the server is reported as not sent', async () => {
  await Promise.all(
    ERAS.flatMap((era, seed) => [
      callThroughProxy(era, seed).then(({ calls }) => {
        expect(calls.filter(({ error }) => error)).toEqual([]);
        expectTruthful(calls);
      }),
      callThroughProxy(era, seed + 2, { cut: 0.35 }).then(({ calls, cuts }) => {
        expect(new Set(cuts)).toEqual(new Set(CUTS));
        expectTruthful(calls);
      }),
      callThroughProxy(era, seed + 4, { timeoutSeconds: 0.9 }).then(({ calls }) => {
        expect(calls.some(({ error }) => error)).toBe(true);
        expectTruthful(calls);
      }),
    ]),
  );
});
