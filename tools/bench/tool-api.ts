import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** The service that users' tools call, on loopback. It runs in the benchmark's own process, which is not measured. */
export async function startToolApi(handle: RequestListener): Promise<{ host: string; close(): void }> {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
