import { json, startServer } from './support.js';

export const ERAS = ['legacy', 'modern'];

export const tool = (name, rest = {}) => ({
  name,
  description: `Does ${name}.`,
  inputSchema: { type: 'object' },
  ...rest,
});
export const text = (value) => ({ content: [{ type: 'text', text: value }] });
export const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

const HANDSHAKES = {
  legacy: {
    initialize: ({ protocolVersion }, response) => {
      response.setHeader('mcp-session-id', 'session');
      return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'test', version: '1' } };
    },
  },
  modern: {
    'server/discover': () => ({
      supportedVersions: ['2026-07-28'],
      capabilities: { tools: {} },
      ttlMs: 0,
      cacheScope: 'private',
    }),
  },
};

/**
 * The least that an MCP server of one era does. A handler gets `(params, response, request)`, and one that
 * returns nothing has answered by itself. `intercept` sees each request first, and says whether it answered.
 */
export async function startMcpServer(era, handlers = {}, intercept = () => false) {
  const methods = {
    ...HANDSHAKES[era],
    'tools/list': () => ({ tools: [tool('work', { annotations: { readOnlyHint: true } })] }),
    'tools/call': () => text('worked'),
    ...handlers,
  };
  const server = await startServer(async (request, response) => {
    if (await intercept(request, response)) return;
    const { id, method, params = {} } = JSON.parse(request.body || '{}');
    if (id === undefined || method === undefined) return response.writeHead(202).end();
    const handler = methods[method] ?? (() => ({ code: -32601, message: 'Method not found' }));
    const result = await handler(params, response, { ...request, id });
    if (!result) return;
    const complete = era === 'modern' ? { resultType: 'complete', ...result } : result;
    json(response, { jsonrpc: '2.0', id, ...(result.code ? { error: result } : { result: complete }) });
  });
  const calls = () => server.requests.filter(({ body }) => body.includes('"tools/call"'));
  return Object.assign(server, { methods, calls, url: `${server.origin}/mcp` });
}
