import type { RunStatus } from '../../protocol/index.js';
import { runNumberOf } from '../format/ids.js';
import type { OpenInterrupt, Run, Thread } from '../format/thread.js';
import { isClaimable, isClaimedBy, isOver, isWorking } from './run.js';

// What each operation does next, decided without I/O. The files in operations/ act on it.

export type StartDecision =
  | { type: 'busy' }
  /** `closesRun` if the run before it is unfinished. */
  | { type: 'begin'; runNumber: number; closesRun: boolean };

/** `thread` is undefined for a start that names none. */
export function decideStart(thread: Thread | undefined, now: number): StartDecision {
  if (!thread) return { type: 'begin', runNumber: 1, closesRun: false };
  if (isWorking(thread.run, now)) return { type: 'busy' };
  return { type: 'begin', runNumber: runNumberOf(thread.run.id) + 1, closesRun: !isOver(thread.run) };
}

export type ResumeDecision =
  | { type: 'stay' }
  | { type: 'continue' }
  | { type: 'retry' }
  /** An `uncertain` interrupt needs no answer once the result of its call has come in after all. */
  | { type: 'continue-if-ended'; keys: string[] };

/** `run` holds the request's answers already. */
export function decideResume(run: Run, request: { retry?: boolean; worker: string }): ResumeDecision {
  // A failure under this very worker is that of its own retry, whose commit it could not confirm.
  if (request.retry && run.status === 'failed' && run.lease.worker !== request.worker)
    return { type: 'retry' };
  const { status, interrupts } = run;
  if (status !== 'interrupted' || interrupts.some(({ question }) => question.kind !== 'uncertain'))
    return { type: 'stay' };
  if (interrupts.length === 0) return { type: 'continue' };
  return { type: 'continue-if-ended', keys: interrupts.map(({ key }) => key) };
}

/** The next move of a request that stays with a run until it stops. */
export function decideFollow(
  run: Run,
  follower: { runId: string; worker: string; hasWorked: boolean; hasTimeToWork: boolean },
  now: number,
): 'reply' | 'work' | 'take-over' | 'poll' {
  if (run.id !== follower.runId || run.status !== 'running') return 'reply';
  if (!follower.hasWorked && isClaimedBy(run, follower.worker)) return 'work';
  if (!isClaimable(run, now)) return 'poll';
  return !follower.hasWorked && follower.hasTimeToWork ? 'take-over' : 'reply';
}

/** What a client is told of a run. With every interrupt expired, it only waits for a `resume`. */
export function decideStatus(run: Run, now: number): { status: RunStatus; interrupts: OpenInterrupt[] } {
  const interrupts = run.interrupts.filter(({ expiresAt }) => expiresAt > now);
  const isStalled = run.status === 'interrupted' && interrupts.length === 0;
  return { status: isStalled ? 'running' : run.status, interrupts };
}
