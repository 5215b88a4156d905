import { serveCallables } from '../../../test/support/callable-server.js';

export interface Usage {
  /** Since the process started. */
  cpuMs: number;
  rssMb: number;
}

/** Serves a callable, sends the parent process its URL, and answers each message with its usage. */
export async function probeCallable(assistant: unknown): Promise<void> {
  const { url } = await serveCallables({ assistant });
  process.on('disconnect', () => process.exit());
  process.on('message', () => {
    const { user, system } = process.cpuUsage();
    process.send?.({
      cpuMs: (user + system) / 1000,
      rssMb: process.memoryUsage.rss() / 2 ** 20,
    } satisfies Usage);
  });
  process.send?.(`${url}/assistant`);
}
