import './unsigned-tokens.js';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import express, { type RequestHandler } from 'express';
import { unsignedToken } from './unsigned-tokens.js';

/** Mounts callables at `/<name>` on loopback, as Cloud Functions does. */
export async function serveCallables(callables: Record<string, unknown>) {
  const app = express().use(express.json({ limit: '32mb' }));
  for (const [name, callable] of Object.entries(callables)) app.all(`/${name}`, callable as RequestHandler);
  const server = app.listen(0, '127.0.0.1');
  // After a long turn, the idle timer would close a connection whose next request has already arrived.
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
    },
  };
}

export const newUid = () => `user-${randomUUID()}`;

/** Speaks the callable protocol as one user; `null` is nobody. A refusal rejects with its `code` and `details`. */
export function wireClient(url: string, uid: string | null = newUid(), claims: object = {}) {
  const post = (data: unknown, headers = {}) =>
    fetch(url, {
      method: 'POST',
      body: JSON.stringify({ data }),
      headers: {
        'content-type': 'application/json',
        ...(uid !== null && { authorization: `Bearer ${unsignedToken(uid, claims)}` }),
        ...headers,
      },
    });
  const open = ({ result, error }) => {
    if (!error) return result;
    const code = error.status.toLowerCase().replaceAll('_', '-');
    throw Object.assign(new Error(error.message), { code, details: error.details });
  };
  const send = async (data: unknown) => open(await (await post(data)).json());

  return {
    uid: uid as string,
    send,
    start: (input?: unknown, more = {}) => send({ op: 'start', input, ...more }),
    get: ({ threadId }, more = {}) => send({ op: 'get', threadId, ...more }),
    resume: ({ threadId }, more = {}) => send({ op: 'resume', threadId, ...more }),
    cancel: ({ threadId }, more = {}) => send({ op: 'cancel', threadId, ...more }),
    /** Gives every open interrupt of `reply` the same answer. */
    answer: ({ threadId, interrupts }, answer: object = { approve: true }) =>
      send({ op: 'resume', threadId, answers: interrupts.map(({ id }) => ({ id, ...answer })) }),
    async stream(data: unknown) {
      const body = await (await post(data, { accept: 'text/event-stream' })).text();
      // Like the web SDK's, this pattern does not match across a line separator.
      const frames = body.split('\n').flatMap((line) => /^data: (.*)$/.exec(line)?.[1] ?? []);
      const parsed = frames.map((frame) => JSON.parse(frame));
      return { chunks: parsed.slice(0, -1).map(({ message }) => message), reply: open(parsed.at(-1)) };
    },
  };
}
