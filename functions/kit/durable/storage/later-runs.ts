import { runNumberOf } from '../format/ids.js';
import type { EndedCall, RunSummary, Thread } from '../format/thread.js';
import type { Repository } from './repository.js';
import { readPast } from './segments.js';

// Searches of the history that go back from its end, and stop at the run after which the thing must have come.

async function* runsSince(
  repository: Repository,
  thread: Thread,
  runNumber: number,
): AsyncGenerator<RunSummary[]> {
  yield [thread.run];
  for (let segment = thread.past.sealed; segment >= 0; segment--) {
    const runs = await readPast(repository, thread, segment, segment + 1);
    yield runs;
    if (runs.some(({ id }) => runNumberOf(id) <= runNumber)) return;
  }
}

/** Detached calls that ended during or after the run `runNumber`, newest first, until `isEnough`. */
export async function findEndedCalls(
  repository: Repository,
  thread: Thread,
  runNumber: number,
  isEnough: (found: EndedCall[], searches: number) => boolean,
): Promise<EndedCall[]> {
  const found = (thread.outcomes ?? []).map(({ call }) => call);
  let searches = 0;
  for await (const runs of runsSince(repository, thread, runNumber)) {
    found.push(...runs.flatMap(({ endedCalls = [] }) => endedCalls));
    if (isEnough(found, ++searches)) break;
  }
  return found;
}

/** The run that a start became, which was queued behind the run `runNumber`. */
export async function findQueuedRun(
  repository: Repository,
  thread: Thread,
  runNumber: number,
  suffix: string,
): Promise<RunSummary | undefined> {
  for await (const runs of runsSince(repository, thread, runNumber)) {
    const run = runs.find(({ id }) => id.endsWith(`-${suffix}`));
    if (run) return run;
  }
  return undefined;
}
