import type { Thread } from '../format/thread.js';
import { isOver } from './run.js';
import { isUnfinished, runsOf } from './thread.js';
import { wakeTimeOf } from './waits.js';

/** Work that a thread needs, and that no client has to ask for. A run has at most one job at a time. */
export interface Job {
  type: 'wake' | 'take-over' | 'deliver-outcome' | 'begin-queued';
  /** For `begin-queued`, the run that is over. */
  runId: string;
  /** From when on it is due. */
  at: number;
}

/** Everything that is to be done now or later. It follows from the thread alone, so a lost task loses none of it. */
export function jobsOf(thread: Thread): Job[] {
  return runsOf(thread).flatMap((run): Job[] => {
    const { id: runId, lease } = run;
    if (run.status === 'running') return [{ type: 'take-over', runId, at: lease.released ? 0 : lease.until }];
    if (isOver(run) && run.call) return [{ type: 'deliver-outcome', runId, at: 0 }];
    if (isOver(run)) return thread.queue?.length ? [{ type: 'begin-queued', runId, at: 0 }] : [];
    const at = wakeTimeOf(thread, run);
    return at === undefined ? [] : [{ type: 'wake', runId, at }];
  });
}

export function dueJobsOf(thread: Thread, now: number): Job[] {
  return jobsOf(thread).filter(({ at }) => at <= now);
}

/** The times of the jobs that a commit brings about. A takeover is left out: each worker has its own watchdog for that. */
export function newJobTimes(before: Thread, next: Thread): number[] {
  const known = jobsOf(before);
  const isNew = (job: Job): boolean =>
    job.type !== 'take-over' &&
    !known.some(({ type, runId, at }) => type === job.type && runId === job.runId && at === job.at);
  return [
    ...new Set(
      jobsOf(next)
        .filter(isNew)
        .map(({ at }) => at),
    ),
  ];
}

/** What the server's list over all users can find a thread by. A thread with nothing left to do has none. */
export function openTagsOf(thread: Thread): string[] {
  const open = runsOf(thread).filter((run) => !isOver(run));
  const tags = open.flatMap(({ status, interrupts }) => [
    status,
    ...interrupts.map(({ approver }) => approver),
  ]);
  return [
    ...new Set([
      ...(isUnfinished(thread) ? ['unfinished'] : []),
      ...(thread.run.status === 'failed' ? ['failed'] : []),
      ...tags,
    ]),
  ];
}
