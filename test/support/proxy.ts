import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const CUTS = ['before-request', 'in-request', 'before-response', 'in-response'] as const;
export type Cut = (typeof CUTS)[number];

export interface ProxyOptions {
  seed: number;
  /** The most that is added to one round trip. Defaults to 1,000. */
  maxDelayMs?: number;
  /** The share of requests whose connection is cut, or a choice from a request's first chunk. Defaults to 0. */
  cut?: number | ((request: string) => Cut | undefined);
}

export interface Proxy {
  port: number;
  host: string;
  origin: string;
  /** The cuts made so far. */
  cuts: Cut[];
  close(): void;
}

type Random = () => number;

/**
 * A bad network in front of a loopback server: it delays and splits what passes, and cuts connections.
 * The seed and the order of connections decide each delay and cut. Close it when the test ends.
 */
export async function startProxy(targetPort: number, options: ProxyOptions): Promise<Proxy> {
  const sockets = new Set<Socket>();
  const cuts: Cut[] = [];
  let connections = 0;
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const target = connect({ port: targetPort, host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
    for (const socket of [client, target]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    }
    relay(client, target, `${options.seed}/${connections++}`, options, cuts);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const close = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port, host: `127.0.0.1:${port}`, origin: `http://127.0.0.1:${port}`, cuts, close };
}

function relay(client: Socket, target: Socket, seed: string, options: ProxyOptions, cuts: Cut[]): void {
  const { maxDelayMs = 1000, cut = 0 } = options;
  const random = seeded(seed);
  const up = lane(client, target, seeded(`${seed}/up`));
  const down = lane(target, client, seeded(`${seed}/down`));
  let planned: Cut | undefined;
  let answered = true;

  function plan(request: Buffer): void {
    const roundTripMs = random() * maxDelayMs;
    up.delayMs = random() * roundTripMs;
    down.delayMs = roundTripMs - up.delayMs;
    if (typeof cut === 'function') planned = cut(request.toString());
    else planned = random() < cut ? CUTS[Math.floor(random() * CUTS.length)] : undefined;
  }

  function pass(through: Lane, chunk: Buffer, before: Cut, within: Cut): void {
    const made = planned;
    if (made !== before && made !== within) return void through.send(chunk);
    if (made === within) through.send(chunk.subarray(0, Math.floor(random() * chunk.length)));
    through.enqueue(() => {
      if (!client.destroyed) cuts.push(made);
      client.destroy();
      target.destroy();
    });
  }

  client.on('data', (chunk: Buffer) => {
    // On a connection that is kept alive, what follows an answer is the next request.
    if (answered) plan(chunk);
    answered = false;
    pass(up, chunk, 'before-request', 'in-request');
  });
  target.on('data', (chunk: Buffer) => {
    answered = true;
    pass(down, chunk, 'before-response', 'in-response');
  });
}

/** One direction of a connection. All that it is given happens in order, `delayMs` later. */
interface Lane {
  delayMs: number;
  send(chunk: Buffer): void;
  enqueue(action: () => unknown): void;
}

function lane(from: Socket, to: Socket, random: Random): Lane {
  let queue: Promise<unknown> = Promise.resolve();
  const self: Lane = {
    delayMs: 0,
    enqueue(action) {
      const due = sleep(self.delayMs);
      queue = queue.then(() => due).then(action);
    },
    send: (chunk) =>
      self.enqueue(async () => {
        const ends = [random(), random(), 1].map((share) => Math.floor(share * chunk.length));
        let start = 0;
        for (const end of ends.sort((a, b) => a - b)) {
          if (to.writable) to.write(chunk.subarray(start, end));
          start = end;
          await sleep(1);
        }
      }),
  };
  from.on('end', () => self.enqueue(() => to.end()));
  from.on('close', () => self.enqueue(() => to.destroySoon()));
  return self;
}

function seeded(seed: string): Random {
  let draws = 0;
  return () => createHash('sha256').update(`${seed}#${draws++}`).digest().readUInt32BE() / 2 ** 32;
}
