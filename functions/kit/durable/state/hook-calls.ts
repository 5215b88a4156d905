import type { HookCall, OpenInterrupt, Run, Thread } from '../format/thread.js';
import { toInterrupt } from './reply.js';
import { isOver } from './run.js';
import { interruptsOf, runOf } from './thread.js';

/** Which hooks the owner has set. */
export interface Hooks {
  onInterrupt?: unknown;
  onInterruptClosed?: unknown;
  onFinish?: unknown;
}

type Owed = Pick<HookCall, 'key' | 'runId' | 'about'>;

/** The hook calls that going from `before` to `next` owes. They are stored with it, so none is lost. */
export function hookCallsOf(before: Thread, next: Thread, hooks: Hooks, now: number): Owed[] {
  return [
    ...(hooks.onInterruptClosed ? closed(before, next, now) : []),
    ...(hooks.onInterrupt ? opened(before, next) : []),
    ...(hooks.onFinish ? finished(before.run, next.run) : []),
  ];
}

/** The interrupts that are open in `thread` and not in `other`. */
function onlyIn(thread: Thread, other: Thread): { run: Run; open: OpenInterrupt }[] {
  const others = new Set(interruptsOf(other).map(({ open }) => open.id));
  return interruptsOf(thread).filter(({ open }) => !others.has(open.id));
}

function opened(before: Thread, next: Thread): Owed[] {
  return onlyIn(next, before).map(({ run, open: { id } }) => ({
    key: id,
    runId: run.call?.runId ?? run.id,
    about: { interrupt: id },
  }));
}

function closed(before: Thread, next: Thread, at: number): Owed[] {
  return onlyIn(before, next).map(({ run, open }) => {
    // A run that is no longer there has been superseded in this same commit.
    const { how, by } = runOf(next, run.id)?.closed?.[open.id] ?? { how: 'superseded' };
    return {
      key: `${open.id}-closed`,
      runId: run.call?.runId ?? run.id,
      about: { closed: toInterrupt(open, run), how, by, at },
    };
  });
}

function finished(before: Run, next: Run): Owed[] {
  const isSuperseded = next.id !== before.id;
  if (isOver(before) || !(isSuperseded || isOver(next))) return [];
  const about = isSuperseded ? { status: 'cancelled' as const } : { status: next.status, error: next.error };
  // The fence tells one failure from the next, after a retry.
  return [{ key: `${before.id}-${before.lease.fence}`, runId: before.id, about }];
}
