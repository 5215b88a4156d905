import { once } from 'node:events';
import type { Measured } from './probes/request.js';
import { asDeployed, asInstalled, type Bench, launch, nextMessage } from './processes.js';
import { printRatios, type Row, record, rowsOf } from './table.js';

// The contenders take turns, so that the machine's moods hit all alike.

const COLD_STARTS = { full: 31, quick: 7 };
/** Two processes of one program can differ by a tenth, so no published figure rests on one. */
const WARM_PROCESSES = { full: 5, quick: 1 };
const WARM_UP_REQUESTS = 500;
const CPU_ROUNDS = 25;
const REQUESTS_PER_ROUND = 20;

async function contenders({ length }: Bench): Promise<Row[]> {
  return rowsOf({
    'Bare loop': await asInstalled('contenders/bare.ts'),
    'Rekindle, bundled': await asDeployed('contenders/rekindle.ts'),
    ...(length === 'full' && {
      'Rekindle, as installed': await asInstalled('contenders/rekindle.ts'),
      'AI SDK': await asInstalled('contenders/ai-sdk.ts'),
      Genkit: await asInstalled('contenders/genkit.ts'),
    }),
  });
}

/** From the start of a process to its first answer, in memory. */
export async function compareColdStarts(bench: Bench): Promise<void> {
  const rows = await contenders(bench);
  // The first round only warms the disk cache and the model's process.
  for (let round = 0; round <= COLD_STARTS[bench.length]; round++) {
    for (const row of rows) {
      const started = performance.now();
      const child = launch(row.file, bench.env);
      const { rssMb, cpuSinceStartMs } = await nextMessage<Measured>(child);
      if (round > 0) {
        record(row, 'Cold start, ms', performance.now() - started);
        record(row, 'Its CPU, ms', cpuSinceStartMs);
        record(row, 'Memory, MiB', rssMb);
      }
      child.kill();
      await once(child, 'exit');
    }
  }
  printRatios(rows);
}

/** The tool loop alone, in memory: no callable, and nothing stored. */
export async function compareLoops(bench: Bench): Promise<void> {
  const rows = await contenders(bench);
  for (let left = WARM_PROCESSES[bench.length]; left > 0; left--) await measureCpu(rows, bench.env);
  printRatios(rows);
}

async function measureCpu(rows: Row[], env: Bench['env']): Promise<void> {
  const warm = [];
  for (const row of rows) {
    const child = launch(row.file, env);
    await nextMessage(child);
    await nextMessage(child, WARM_UP_REQUESTS);
    warm.push({ child, row, cpuMs: 0 });
  }
  for (let round = 0; round < CPU_ROUNDS; round++) {
    for (const each of warm)
      each.cpuMs += (await nextMessage<Measured>(each.child, REQUESTS_PER_ROUND)).cpuMs;
  }
  for (const { child, row, cpuMs } of warm) {
    child.kill();
    record(row, 'CPU a request, ms', cpuMs / CPU_ROUNDS);
  }
}
