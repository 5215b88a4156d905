import 'firebase-admin/firestore';
import 'firebase-functions/https';
import { readFileSync } from 'node:fs';
import { ANSWER, type Contender } from '../contenders/contender.js';

export interface Measured {
  cpuMs: number;
  cpuSinceStartMs: number;
  rssMb: number;
}

/** Makes one request at once, then as many as the parent process asks for, and reports after each batch. */
export function probe(contender: Contender): void {
  const definitions = readFileSync(process.env.DEFINITIONS as string, 'utf8');

  async function request(): Promise<void> {
    let calls = 0;
    const text = await contender(JSON.parse(definitions), async () => ({ open: ++calls, items: ['a', 'b'] }));
    if (text !== ANSWER || calls !== 2)
      throw new Error(`The work was not done: ${calls} calls, then "${text}"`);
  }

  async function measure(requests: number): Promise<void> {
    const before = process.cpuUsage();
    for (let made = 0; made < requests; made++) await request();
    const { user, system } = process.cpuUsage(before);
    process.send?.({
      cpuMs: (user + system) / 1000 / requests,
      cpuSinceStartMs: (before.user + before.system + user + system) / 1000,
      rssMb: process.memoryUsage.rss() / 2 ** 20,
    } satisfies Measured);
  }

  process.on('message', measure).on('disconnect', () => process.exit());
  void measure(1);
}
