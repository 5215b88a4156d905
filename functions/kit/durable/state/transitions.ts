import { isRecord, type Json } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import { addUsage, NO_USAGE, type Usage } from '../../messages/usage.js';
import type { RunError } from '../../protocol/index.js';
import type { Entry, RecordedAnswer } from '../format/journal.js';
import {
  append,
  type Caller,
  dayOf,
  emptyLog,
  type OpenInterrupt,
  type Run,
  type Thread,
} from '../format/thread.js';

// The thread's state machine. Every function here is pure: a thread and an event in, a thread out.

const MAX_TAKEOVERS = 3;
const TITLE_LENGTH = 80;

/** Who asks for the lease, and until when. */
export interface Claim {
  worker: string;
  until: number;
}

export type Ending =
  | { type: 'done'; output?: Json; messages: Message[] }
  | { type: 'failed'; error: RunError }
  | { type: 'paused'; interrupts: OpenInterrupt[] }
  /** `hadFullTime` tells a worker that could not advance from one that never had the chance. */
  | { type: 'out-of-time'; hadFullTime: boolean };

export function newRun(id: string, input: Json | undefined, caller: Caller, claim: Claim, now: number): Run {
  return {
    id,
    status: 'running',
    usage: NO_USAGE,
    answers: {},
    caller,
    journal: append(emptyLog<Entry>(), [{ type: 'input', key: '', at: now, input }]),
    rewritten: 0,
    interrupts: [],
    lease: { ...claim, fence: 1, commits: 0, released: false },
    takeovers: 0,
  };
}

export function newThread(id: string, flow: string, input: Json | undefined, run: Run): Thread {
  const text = isRecord(input) ? Object.values(input).find((field) => typeof field === 'string') : input;
  const opening =
    typeof text === 'string'
      ? text
          .slice(0, TITLE_LENGTH * 4)
          .replace(/\s+/g, ' ')
          .trim()
      : '';
  const title = [...opening].slice(0, TITLE_LENGTH).join('') || flow;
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

/** A new input: the run before it is closed, and its messages join the history. */
export function supersede(thread: Thread, messages: Message[], run: Run): Thread {
  return { ...(thread.run.status === 'done' ? thread : archive(cancel(thread), messages)), run };
}

function archive(thread: Thread, messages: Message[]): Thread {
  const { id, status, output, error, usage, answers } = thread.run;
  return { ...thread, past: append(thread.past, [{ id, status, output, error, usage, answers, messages }]) };
}

export function isOver({ status }: Pick<Run, 'status'>): boolean {
  return status !== 'running' && status !== 'interrupted';
}

/** Also true between two workers, so that a new input does not slip into a hand-off. */
export function isWorking(run: Run, now: number): boolean {
  return run.status === 'running' && run.lease.until > now;
}

export function isClaimable(run: Run, now: number): boolean {
  return run.status === 'running' && (run.lease.released || run.lease.until <= now);
}

export function holdsLease(run: Run, runId: string, fence: number): boolean {
  return run.id === runId && run.status === 'running' && run.lease.fence === fence && !run.lease.released;
}

/** Takes on a run that was abandoned or handed off. */
export function takeOver(thread: Thread, claim: Claim): Thread {
  const { takeovers } = thread.run;
  if (takeovers < MAX_TAKEOVERS) return withRun(goOn(thread, claim), { takeovers: takeovers + 1 });
  const message = `The run was taken over ${MAX_TAKEOVERS} times without finishing a step. One may crash the function, or outlast it.`;
  return stop(thread, {
    type: 'failed',
    error: { status: 'ABORTED', reason: 'no-progress', message, retryable: false },
  });
}

/** Takes on a run whose interrupts are all answered. */
export function goOn(thread: Thread, claim: Claim): Thread {
  const lease = { ...claim, fence: thread.run.lease.fence + 1, commits: 0, released: false };
  return withRun(closeInterrupts(thread), { status: 'running', error: undefined, lease, takeovers: 0 });
}

export function retry(thread: Thread, claim: Claim, now: number): Thread {
  return goOn(record(thread, [{ type: 'retried', key: '', at: now }]), claim);
}

/** A worker's commit: what happened since its last one, and a renewal of its lease. */
export function advance(thread: Thread, entries: Entry[], usage: Usage, until: number, now: number): Thread {
  const { run, spent } = thread;
  const day = dayOf(now);
  const advanced = withRun(record(thread, entries), {
    usage: addUsage(run.usage, usage),
    lease: { ...run.lease, until, commits: run.lease.commits + 1 },
    takeovers: entries.some((entry) => entry.type === 'ended') ? 0 : run.takeovers,
  });
  return { ...advanced, spent: { day, tokens: (spent.day === day ? spent.tokens : 0) + usage.totalTokens } };
}

export function stop(thread: Thread, ending: Ending): Thread {
  const released = release(thread);
  switch (ending.type) {
    case 'done':
      return archive(withRun(released, { status: 'done', output: ending.output }), ending.messages);
    case 'failed':
      return withRun(released, { status: 'failed', error: ending.error });
    case 'paused':
      return withRun(released, { status: 'interrupted', interrupts: ending.interrupts });
    case 'out-of-time':
      return ending.hadFullTime
        ? released
        : withRun(released, { takeovers: Math.max(thread.run.takeovers - 1, 0) });
  }
}

export function release(thread: Thread): Thread {
  return withRun(thread, { lease: { ...thread.run.lease, released: true } });
}

export function cancel(thread: Thread): Thread {
  return isOver(thread.run) ? thread : withRun(closeInterrupts(release(thread)), { status: 'cancelled' });
}

/** `digest` is null for a denial that nobody gave. */
export function answer(
  thread: Thread,
  interrupt: OpenInterrupt,
  given: RecordedAnswer,
  digest: string | null,
  now: number,
): Thread {
  const { interrupts, answers } = thread.run;
  return withRun(record(thread, [{ type: 'answered', key: interrupt.key, at: now, answer: given }]), {
    interrupts: interrupts.filter(({ id }) => id !== interrupt.id),
    answers: { ...answers, [interrupt.id]: digest },
  });
}

export function denyExpired(thread: Thread, now: number): Thread {
  const denial: RecordedAnswer = { type: 'deny', reason: 'nobody answered in time' };
  return thread.run.interrupts
    .filter(({ expiresAt }) => expiresAt <= now)
    .reduce((denied, interrupt) => answer(denied, interrupt, denial, null, now), thread);
}

export function record(thread: Thread, entries: Entry[]): Thread {
  return withRun(thread, { journal: append(thread.run.journal, entries) });
}

export function withRun(thread: Thread, changes: Partial<Run>): Thread {
  return { ...thread, run: { ...thread.run, ...changes } };
}

function closeInterrupts(thread: Thread): Thread {
  const { interrupts, answers } = thread.run;
  const closed = Object.fromEntries(interrupts.map(({ id }) => [id, null]));
  return withRun(thread, { interrupts: [], answers: { ...answers, ...closed } });
}
