import type { RunStatus } from '../../protocol/index.js';
import { runNumberOf } from '../format/ids.js';
import type { OpenInterrupt, Run, Thread } from '../format/thread.js';
import { isClaimable, isClaimedBy, isOver, isWorking } from './run.js';
import { isDue } from './waits.js';

// What each operation does next, decided without I/O. The files in operations/ act on it.

export type StartDecision = { type: 'busy' } | { type: 'queue' } | { type: 'begin'; runNumber: number };

/** `thread` is undefined for a start that names none. A user's input closes a paused run; the server's waits its turn. */
export function decideStart(thread: Thread | undefined, byServer: boolean, now: number): StartDecision {
  if (!thread) return { type: 'begin', runNumber: 1 };
  if (byServer && (!isOver(thread.run) || thread.queue?.length)) return { type: 'queue' };
  if (isWorking(thread.run, now)) return { type: 'busy' };
  return { type: 'begin', runNumber: runNumberOf(thread.run.id) + 1 };
}

export type ResumeDecision =
  | { type: 'stay' }
  | { type: 'continue' }
  | { type: 'retry' }
  /** An `uncertain` interrupt needs no answer once the result of its call has come in after all. */
  | { type: 'continue-if-ended'; keys: string[] };

/** `thread` holds the request's answers already. */
export function decideResume(
  thread: Thread,
  request: { retry?: boolean; worker: string },
  now: number,
): ResumeDecision {
  const { run } = thread;
  // A failure under this very worker is that of its own retry, whose commit it could not confirm.
  if (request.retry && run.status === 'failed' && run.lease.worker !== request.worker)
    return { type: 'retry' };
  if (isDue(thread, run, now)) return { type: 'continue' };
  const { status, interrupts } = run;
  if (status !== 'interrupted' || interrupts.some(({ question }) => question.kind !== 'uncertain'))
    return { type: 'stay' };
  if (interrupts.length === 0) return { type: 'continue' };
  return { type: 'continue-if-ended', keys: interrupts.map(({ key }) => key) };
}

/** The next move of a request that stays with a run until it stops. `workedFence` is that of the lease that it last held. */
export function decideFollow(
  thread: Thread,
  follower: { runId: string; worker: string; workedFence?: number; hasTimeToWork: boolean },
  now: number,
): 'reply' | 'work' | 'claim' | 'poll' {
  const { run } = thread;
  const { workedFence, hasTimeToWork } = follower;
  if (run.id !== follower.runId) return 'reply';
  if (run.status !== 'running') return hasTimeToWork && isDue(thread, run, now) ? 'claim' : 'reply';
  if (workedFence !== run.lease.fence && isClaimedBy(run, follower.worker)) return 'work';
  if (!isClaimable(run, now)) return 'poll';
  return workedFence === undefined && hasTimeToWork ? 'claim' : 'reply';
}

/** What a client is told of a run. One that is due, or whose interrupts have all expired, only needs a `resume`. */
export function decideStatus(
  thread: Thread,
  run: Run,
  now: number,
): { status: RunStatus; interrupts: OpenInterrupt[] } {
  const interrupts = run.interrupts.filter(({ expiresAt }) => expiresAt > now);
  const isStalled = run.status === 'interrupted' && interrupts.length === 0;
  return { status: isStalled || isDue(thread, run, now) ? 'running' : run.status, interrupts };
}
