import { sizeOf } from '../../common/allowance.js';
import { digest } from '../../common/ids.js';
import { decode, encode } from '../format/codec.js';
import type { Run, Thread } from '../format/thread.js';
import { countIn } from '../state/log.js';
import { readPayloads, type SegmentSource } from './segments.js';
import type { Segment } from './store.js';

// Each answer rewrites the head. Were many large interrupts in it, answering them one by one would write
// their size squared. So they are written once, to a segment, and the head says which of them are still open.

const LARGEST_IN_HEAD = 32 * 1024;

/** Sets `sealedInterrupts` for the run's next commit, and gives the segment that this needs, if any. */
export function sealInterrupts(before: Run | undefined, run: Run): { run: Run; segments: Segment[] } {
  const ids = run.interrupts.map(({ id }) => id);
  const earlier = new Set(before?.interrupts);
  if (before?.sealedInterrupts && ids.length > 0 && run.interrupts.every((open) => earlier.has(open)))
    return { run: { ...run, sealedInterrupts: { ...before.sealedInterrupts, ids } }, segments: [] };
  const size = { bytes: 0, entries: 0 };
  const isLarge = run.interrupts.some((open) => sizeOf(open, size).bytes > LARGEST_IN_HEAD);
  if (!isLarge) return { run: { ...run, sealedInterrupts: undefined }, segments: [] };

  const schemas = [...new Set(run.interrupts.map(({ schema }) => schema))];
  const interrupts = run.interrupts.map((open) => ({ ...open, schema: schemas.indexOf(open.schema) }));
  const payload = encode('interrupts', { schemas: schemas.map((schema) => schema ?? null), interrupts });
  const segment = `interrupts-${digest(payload)}`;
  // Counted by bytes alone, as no worker reads it.
  const journal = countIn(run.journal, { bytes: Buffer.byteLength(payload), entries: 0 });
  return {
    run: { ...run, journal, sealedInterrupts: { segment, ids } },
    segments: [{ name: segment, payload }],
  };
}

/** The thread as its head stores it. */
export function withoutSealedInterrupts(thread: Thread): Thread {
  return thread.run.sealedInterrupts ? { ...thread, run: { ...thread.run, interrupts: [] } } : thread;
}

/** The thread of a head, with its open interrupts in place. */
export async function withSealedInterrupts(source: SegmentSource, thread: Thread): Promise<Thread> {
  const { run } = thread;
  if (!run.sealedInterrupts) return thread;
  const [payload] = await readPayloads(source, thread, [run.sealedInterrupts.segment]);
  const { schemas, interrupts } = decode('interrupts', payload as string);
  const ids = new Set(run.sealedInterrupts.ids);
  const open = interrupts
    .filter(({ id }) => ids.has(id))
    .map((sealed) => ({ ...sealed, schema: schemas[sealed.schema] ?? undefined }));
  return { ...thread, run: { ...run, interrupts: open } };
}
