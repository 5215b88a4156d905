import type { Notice, Thread } from '../format/thread.js';
import type { Visit } from '../worker/worker.js';
import { isOver } from './transitions.js';

/** Adds the hook calls that going from `before` to `next` owes. They are stored with it, so none is lost. */
export function withNotices(visit: Visit, before: Thread | undefined, next: Thread): Thread {
  const { onInterrupt, onFinish, leaseMs } = visit.settings;
  if (!before) return next;
  const delivery = { worker: visit.worker, dueAt: visit.now + leaseMs, failures: 0 };
  const { id: runId, lease } = before.run;
  const notices: Notice[] = [];

  if (onInterrupt && before.run.status === 'running') {
    for (const { id } of next.run.interrupts)
      notices.push({ key: id, runId, about: { interrupt: id }, ...delivery });
  }
  const isSuperseded = next.run.id !== runId;
  if (onFinish && !isOver(before.run) && (isSuperseded || isOver(next.run))) {
    const about = isSuperseded
      ? { status: 'cancelled' as const }
      : { status: next.run.status, error: next.run.error };
    // The fence tells one failure from the next, after a retry.
    notices.push({ key: `${runId}-${lease.fence}`, runId, about, ...delivery });
  }
  return notices.length === 0 ? next : { ...next, notices: [...next.notices, ...notices] };
}
