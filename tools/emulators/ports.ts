import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { ToolError } from '../tool-error.js';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that Linux, macOS and Windows give to `listen(0)` and to outgoing connections. */
const FREE_RANGE = { from: 20_000, below: 32_768 };
const MAX_TRIES = 100;

/**
 * Finds a different free port for each name. A port given in `wanted` must itself be free.
 *
 * An emulator binds its port many seconds after it was chosen, and nothing may take it meanwhile. So the
 * port is one that the system does not hand out, and it is reserved against other calls of this function.
 */
export async function choosePorts<Name extends string>(
  names: readonly Name[],
  wanted: Partial<Record<Name, number>> = {},
): Promise<Record<Name, number>> {
  const ports = {} as Record<Name, number>;
  for (const name of names) {
    const port = wanted[name];
    if (port && (Object.values(ports).includes(port) || !(await isFree(port)))) {
      throw new ToolError(
        `Port ${port} (${name}) is in use. Stop the program that holds it, or add --free-ports to use other ports.`,
      );
    }
    ports[name] = port || (await findFreePort());
  }
  return ports;
}

async function findFreePort(): Promise<number> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const port = randomInt(FREE_RANGE.from, FREE_RANGE.below);
    // Windows refuses the ports that it keeps for itself with another error than "in use".
    if ((await reserve(port)) && (await isFree(port).catch(() => false))) return port;
  }
  throw new ToolError(`No free port was found on ${LOOPBACK}.`);
}

/** The UDP port of the same number is the lock: it leaves the TCP port free, and ends with this process. */
function reserve(port: number): Promise<boolean> {
  const lock = createSocket('udp4').unref();
  return once(lock.bind(port, LOOPBACK), 'listening').then(
    () => true,
    () => {
      lock.close();
      return false;
    },
  );
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, LOOPBACK);
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  await once(server.close(), 'close');
  return true;
}
