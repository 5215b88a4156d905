import type { HookCall, Thread } from '../format/thread.js';
import { isOver } from './run.js';

/** Which hooks the owner has set. */
export interface Hooks {
  onInterrupt?: unknown;
  onFinish?: unknown;
}

/**
 * Adds the hook calls that going from `before` to `next` owes. They are stored with it, so none is lost.
 * Until `dueAt`, making them is left to `worker`.
 */
export function withHookCalls(
  before: Thread | undefined,
  next: Thread,
  hooks: Hooks,
  caller: Pick<HookCall, 'worker' | 'dueAt'>,
): Thread {
  if (!before) return next;
  const delivery = { ...caller, failures: 0 };
  const { id: runId, lease } = before.run;
  const owed: HookCall[] = [];

  if (hooks.onInterrupt && before.run.status === 'running') {
    for (const { id } of next.run.interrupts)
      owed.push({ key: id, runId, about: { interrupt: id }, ...delivery });
  }
  const isSuperseded = next.run.id !== runId;
  if (hooks.onFinish && !isOver(before.run) && (isSuperseded || isOver(next.run))) {
    const about = isSuperseded
      ? { status: 'cancelled' as const }
      : { status: next.run.status, error: next.run.error };
    // The fence tells one failure from the next, after a retry.
    owed.push({ key: `${runId}-${lease.fence}`, runId, about, ...delivery });
  }
  return owed.length === 0 ? next : { ...next, notices: [...next.notices, ...owed] };
}
