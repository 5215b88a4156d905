import { RekindleError } from '../../common/errors.js';
import { sumTokens } from '../../messages/tokens.js';
import { decode, encode } from '../format/codec.js';
import type { Entry } from '../format/journal.js';
import { type Log, type PastRun, type RunSummary, runNumberOf, type Thread } from '../format/thread.js';
import type { Visit } from '../worker/worker.js';
import type { Segment } from './store.js';

// Every commit rewrites the head. A short run seals nothing, and a long one writes in proportion to its length.
const MOST_REWRITTEN = 128 * 1024;
const LONGEST_PAST_TAIL = 128 * 1024;
const SEGMENTS_REMEMBERED = 64;

const journalSegment = ({ run }: Thread, index: number): string => `journal-${runNumberOf(run.id)}-${index}`;
const pastSegment = (index: number): string => `past-${index}`;

/** Moves a tail that has become dear to rewrite out of the head, into a segment that never changes again. */
export function sealTails(thread: Thread): { thread: Thread; segments: Segment[] } {
  const segments: Segment[] = [];
  function seal<T>(log: Log<T>, name: string): Log<T> {
    segments.push({ name, payload: encode(log.tail) });
    return { sealed: log.sealed + 1, tail: [], size: 0 };
  }

  let { past, pastTokens } = thread;
  if (past.size > LONGEST_PAST_TAIL) {
    pastTokens = [...pastTokens, sumTokens(past.tail.flatMap((run) => run.messages))].slice(
      -SEGMENTS_REMEMBERED,
    );
    past = seal(past, pastSegment(past.sealed));
  }
  let { journal } = thread.run;
  let rewritten = thread.run.rewritten + journal.size;
  if (rewritten > MOST_REWRITTEN) {
    journal = seal(journal, journalSegment(thread, journal.sealed));
    rewritten = 0;
  }
  return { thread: { ...thread, past, pastTokens, run: { ...thread.run, journal, rewritten } }, segments };
}

/** The current run's entries, from the segment numbered `from` on. */
export async function readJournal(visit: Visit, thread: Thread, from = 0): Promise<Entry[]> {
  const { sealed, tail } = thread.run.journal;
  const names = range(from, sealed).map((index) => journalSegment(thread, index));
  return [...(await read<Entry>(visit, thread, names)), ...tail];
}

/** The runs in the segments from `from` up to, and not including, `to`. */
export function readPast(visit: Visit, thread: Thread, from: number, to: number): Promise<PastRun[]> {
  return read(visit, thread, range(from, to).map(pastSegment));
}

/** The run that has this number, by bisection if it is sealed. */
export async function findRun(visit: Visit, thread: Thread, number: number): Promise<RunSummary | undefined> {
  if (number === runNumberOf(thread.run.id)) return thread.run;
  let runs: RunSummary[] = [...thread.past.tail, thread.run];
  if (!(number <= runNumberOf(thread.run.id))) return undefined;
  for (let low = 0, high = thread.past.sealed, at = high; ; ) {
    const found = runs.find((run) => runNumberOf(run.id) === number);
    if (found) return found;
    if (number < runNumberOf((runs[0] as RunSummary).id)) high = at;
    else low = at + 1;
    if (low >= high) return undefined;
    at = (low + high) >>> 1;
    runs = await readPast(visit, thread, at, at + 1);
  }
}

async function read<T>(visit: Visit, thread: Thread, names: string[]): Promise<T[]> {
  if (names.length === 0) return [];
  const payloads = await visit.settings.store.readSegments(visit.uid, thread.id, names);
  return payloads.flatMap((payload) => {
    if (payload !== undefined) return decode<T[]>(payload);
    const message = 'A part of this thread is missing. It may be in the course of being deleted.';
    throw new RekindleError({ status: 'DATA_LOSS', reason: 'segment-missing', message });
  });
}

function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(to - from, 0) }, (_, offset) => from + offset);
}
