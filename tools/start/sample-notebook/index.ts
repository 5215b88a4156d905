import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../../emulators/ports.js';
import { sampleNotes } from './notes.js';
import { type HttpReply, sampleSignIn } from './sign-in.js';

export interface SampleNotebook {
  /** `host:port` */
  host: string;
  url: string;
  close(): void;
}

/** An MCP server on loopback that needs sign-in, so that a newcomer can connect an account without having one. */
export async function startSampleNotebook(): Promise<SampleNotebook> {
  const server = createServer();
  await once(server.listen(0, LOOPBACK), 'listening');
  const host = `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const signIn = sampleSignIn(`http://${host}`);
  const answerMcp = sampleNotes();

  async function route(request: IncomingMessage): Promise<HttpReply> {
    const { pathname, searchParams } = new URL(request.url ?? '', `http://${host}`);
    const body = await text(request);
    const fields = body.startsWith('{') ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    if (pathname !== '/mcp') {
      const handler = signIn.routes[`${request.method} ${pathname}`];
      return handler?.({ ...Object.fromEntries(searchParams), ...fields }) ?? { status: 404 };
    }
    const isSignedIn = signIn.accepts(request.headers.authorization?.replace('Bearer ', '') ?? '');
    return isSignedIn
      ? { status: 200, body: answerMcp(fields) }
      : { status: 401, headers: { 'www-authenticate': 'Bearer' } };
  }

  server.on('request', async (request, response) => {
    const { status, headers, body } = await route(request).catch((): HttpReply => ({ status: 400 }));
    const isPage = typeof body === 'string';
    response.writeHead(status, { ...headers, 'content-type': isPage ? 'text/html' : 'application/json' });
    response.end(isPage ? body : JSON.stringify(body));
  });
  return { host, url: `http://${host}/mcp`, close: () => server.close().closeAllConnections() };
}
