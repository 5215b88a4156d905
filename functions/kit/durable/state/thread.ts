import { dayOf } from '../format/ids.js';
import type { PastRun, Run, StoredMessage, Thread } from '../format/thread.js';
import { append, emptyLog } from './log.js';
import { cancel } from './run.js';

// A thread's state machine, as pure as that of its runs.

export function newThread(id: string, flow: string, title: string, run: Run): Thread {
  return {
    id,
    flow,
    title,
    updatedAt: 0,
    keptUntil: 0,
    spent: { day: 0, tokens: 0 },
    past: emptyLog(),
    pastTokens: [],
    run,
    notices: [],
  };
}

/** Puts a changed run in its place. An unchanged one gives the same thread, for which nothing is written. */
export function withRun(thread: Thread, run: Run): Thread {
  return run === thread.run ? thread : { ...thread, run };
}

/** A new input: the run before it is closed, and its messages join the history. */
export function supersede(thread: Thread, messages: StoredMessage[], run: Run): Thread {
  const isArchived = thread.run.status === 'done';
  return { ...(isArchived ? thread : archive(withRun(thread, cancel(thread.run)), messages)), run };
}

/** Adds the current run to the history. */
export function archive(thread: Thread, messages: StoredMessage[]): Thread {
  return { ...thread, past: append(thread.past, [toPastRun(thread.run, messages)]) };
}

export function toPastRun(run: Run, messages: StoredMessage[]): PastRun {
  const { id, status, input, output, error, usage, answers, prelude = [] } = run;
  return { id, status, input, output, error, usage, answers, messages: [...prelude, ...messages] };
}

/** Counts tokens towards the user's budget of today. */
export function spend(thread: Thread, tokens: number, now: number): Thread {
  return { ...thread, spent: { day: dayOf(now), tokens: spentToday(thread, now) + tokens } };
}

export function spentToday({ spent }: Thread, now: number): number {
  return spent.day === dayOf(now) ? spent.tokens : 0;
}
