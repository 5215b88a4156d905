import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** An origin is part of a secret's binding and of an approval, so its port cannot vary. */
const PORT = 18765;
export const SHOP_HOST = `shop.example:${PORT}`;
export const SHOP = `http://${SHOP_HOST}`;

const object = (properties, required = []) => ({ type: 'object', properties, required });
const string = { type: 'string' };

export const OPEN_API = {
  openapi: '3.0.3',
  info: { title: 'Shop', version: '1' },
  servers: [{ url: `${SHOP}/v1` }],
  security: [{ key: [] }],
  paths: {
    '/shops/{shop}/orders': {
      post: {
        operationId: 'createOrder',
        parameters: [
          { name: 'shop', in: 'path', required: true, schema: string },
          { name: 'filter', in: 'query', style: 'deepObject', schema: object({ state: string }) },
        ],
        requestBody: { content: { 'application/json': { schema: { $ref: '#/components/schemas/Order' } } } },
        responses: { 200: { description: 'The order', content: { 'application/vnd.shop+json': {} } } },
      },
    },
  },
  components: {
    securitySchemes: { key: { type: 'http', scheme: 'bearer' } },
    schemas: {
      Order: object(
        {
          id: { type: 'integer', format: 'int64', readOnly: true },
          buyer: { type: 'integer', format: 'int64' },
          day: { type: 'string', format: 'date' },
          note: { type: 'string', nullable: true },
        },
        ['id', 'buyer'],
      ),
    },
  },
};

const MCP = {
  initialize: () => ({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'shop', version: '1' },
  }),
  'tools/list': () => ({
    tools: [
      { name: 'restock', description: 'Restocks', inputSchema: object({ count: { type: 'integer' } }) },
      { name: 'count', inputSchema: object({}), annotations: { readOnlyHint: true } },
    ],
  }),
  'tools/call': () => ({ content: [{ type: 'text', text: 'restocked' }] }),
};

/** An API, its token endpoint and an MCP server. What changes something there is added to `effects`. */
export async function startShop(effects: unknown[]) {
  function answer({ method, url, headers }, body: string) {
    if (url === '/token') return { access_token: 'an-access-token', expires_in: 3600 };
    const { authorization, 'idempotency-key': key } = headers;
    const input = JSON.parse(body || '{}');
    if (url !== '/mcp') return effects.push({ name: `${method} ${url}`, input, key, authorization }) && 'ok';

    const { id, params } = input;
    if (input.method === 'tools/call')
      effects.push({ name: params.name, input: params.arguments, authorization });
    const result = MCP[input.method]?.();
    const outcome = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    return id === undefined ? undefined : { jsonrpc: '2.0', id, ...outcome };
  }

  const server = createServer(async (request, response) => {
    const body = await text(request);
    const reply = answer(request, request.url === '/token' ? '' : body);
    response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  // Where all of 127/8 is loopback, an address of its own lets several test runs share the port.
  const address = process.platform === 'linux' ? `127.1.${randomInt(256)}.${randomInt(1, 255)}` : '127.0.0.1';
  await once(server.listen(PORT, address), 'listening');
  return { address, close: () => server.close().closeAllConnections() };
}
