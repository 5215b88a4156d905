import { isRecord, type Json } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import { dayOf } from '../format/ids.js';
import type { Run, Thread } from '../format/thread.js';
import { append, emptyLog } from './log.js';
import { cancel } from './run.js';

// A thread's state machine, as pure as that of its runs.

const TITLE_LENGTH = 80;

export function newThread(id: string, flow: string, input: Json | undefined, run: Run): Thread {
  return {
    id,
    flow,
    title: titleOf(input) || flow,
    updatedAt: 0,
    keptUntil: 0,
    spent: { day: 0, tokens: 0 },
    past: emptyLog(),
    pastTokens: [],
    run,
    notices: [],
  };
}

function titleOf(input: Json | undefined): string {
  const text = isRecord(input) ? Object.values(input).find((field) => typeof field === 'string') : input;
  if (typeof text !== 'string') return '';
  const opening = text
    .slice(0, TITLE_LENGTH * 4)
    .replace(/\s+/g, ' ')
    .trim();
  return [...opening].slice(0, TITLE_LENGTH).join('');
}

/** Puts a changed run in its place. An unchanged one gives the same thread, for which nothing is written. */
export function withRun(thread: Thread, run: Run): Thread {
  return run === thread.run ? thread : { ...thread, run };
}

/** A new input: the run before it is closed, and its messages join the history. */
export function supersede(thread: Thread, messages: Message[], run: Run): Thread {
  const isArchived = thread.run.status === 'done';
  return { ...(isArchived ? thread : archive(withRun(thread, cancel(thread.run)), messages)), run };
}

/** Adds the current run to the history. */
export function archive(thread: Thread, messages: Message[]): Thread {
  const { id, status, output, error, usage, answers } = thread.run;
  return { ...thread, past: append(thread.past, [{ id, status, output, error, usage, answers, messages }]) };
}

/** Counts tokens towards the user's budget of today. */
export function spend(thread: Thread, tokens: number, now: number): Thread {
  return { ...thread, spent: { day: dayOf(now), tokens: spentToday(thread, now) + tokens } };
}

export function spentToday({ spent }: Thread, now: number): number {
  return spent.day === dayOf(now) ? spent.tokens : 0;
}
