import { failedPrecondition, invalidArgument } from '../../common/errors.js';
import { copyAsJson } from '../../common/json.js';
import type { RequestOf } from '../../protocol/index.js';
import type { Outcome } from '../../steps/outcome.js';
import { runNumberOf } from '../format/ids.js';
import type { StoredMessage, Thread } from '../format/thread.js';
import { cancelCalls, outcomeOfCall } from '../state/detached.js';
import { Records } from '../state/records.js';
import {
  effectsOf,
  isReplaced,
  type PastCall,
  tellOfEffects,
  withReplacement,
} from '../state/replacement.js';
import { withRun } from '../state/thread.js';
import type { Repository } from '../storage/repository.js';
import { readInput, readJournal, readPast, requireRun } from '../storage/segments.js';

/** Gives a regenerate the input of the run that it replaces, so that it is authorized and checked as any start is. */
export async function withReplacedInput(
  repository: Repository,
  request: RequestOf<'start'>,
): Promise<RequestOf<'start'>> {
  const { threadId, replace, input } = request;
  if (replace === undefined) return request;
  if (threadId === undefined) throw invalidArgument('invalid-request', '`replace` needs a `threadId`.');
  if ((input ?? null) !== null) return request;
  return repository.withRetries(async () => {
    const { thread } = await repository.read(threadId);
    const kept = await readInput(repository, thread, await requireRun(repository, thread, replace));
    if (kept) return { ...request, input: copyAsJson(kept.value) };
    throw failedPrecondition(
      'input-not-kept',
      'The input of this run was not kept. Send it again as `input`.',
    );
  });
}

/** Takes the run `runId` and all later ones out of the history of a thread whose new run has just begun. */
export async function replaceFrom(repository: Repository, thread: Thread, runId: string): Promise<Thread> {
  await requireRun(repository, thread, runId);
  if (isReplaced(thread, runId))
    throw failedPrecondition('run-replaced', 'This part of the conversation has already been replaced.');

  const first = runNumberOf(runId);
  const cancelled = cancelCalls(thread, ({ id }) => runNumberOf(id) >= first, 'superseded');
  const cutShort = await outcomesOfCancelled(repository, cancelled);
  const calls: PastCall[][] = [];
  const outcomes: StoredMessage[][] = [];
  let segment = thread.past.sealed;
  for (; segment >= 0; segment--) {
    const runs = await readPast(repository, thread, segment, segment + 1);
    const replaced = runs.filter(({ id }) => runNumberOf(id) >= first);
    calls.unshift(replaced.flatMap(({ messages }) => effectsOf(messages, cutShort)));
    outcomes.unshift(
      replaced.flatMap(({ messages }) => messages.filter(({ metadata }) => metadata?.origin === 'tool')),
    );
    // The segments after this one hold nothing that stays.
    if (replaced.length < runs.length) break;
  }
  const runNumber = runNumberOf(thread.run.id);
  // The outcome of a detached call is a fact, whichever run it happened to come before.
  const prelude = [
    ...tellOfEffects(calls.flat(), runNumber),
    ...outcomes.flat(),
    ...(thread.run.prelude ?? []),
  ];
  return withReplacement(withRun(cancelled, { ...thread.run, prelude }), {
    runs: [first, runNumber - 1],
    segments: [segment + 1, thread.past.sealed - 1],
  });
}

/** Told that such a call is still pending, the model would promise its result, and not make it again. */
async function outcomesOfCancelled(repository: Repository, thread: Thread): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  for (const run of thread.calls ?? []) {
    if (!run.call || run.status !== 'cancelled') continue;
    const records = new Records(await readJournal(repository, thread, run));
    outcomes.set(run.id, outcomeOfCall(run, run.call, records));
  }
  return outcomes;
}
