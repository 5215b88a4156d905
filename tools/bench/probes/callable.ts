import { serveCallables } from '../../../test/support/callable-server.js';

/** Serves a callable, sends the parent process its URL, and answers each message with the CPU time used so far. */
export async function probeCallable(assistant: unknown): Promise<void> {
  const { url } = await serveCallables({ assistant });
  process.on('disconnect', () => process.exit());
  process.on('message', () => {
    const { user, system } = process.cpuUsage();
    process.send?.((user + system) / 1000);
  });
  process.send?.(`${url}/assistant`);
}
