import { sleep } from '../../common/clock.js';
import type { Thread } from '../format/thread.js';
import { claimAbandoned, hasTimeToWork, isMine } from '../operations/follow.js';
import type { Settings, Task } from '../settings.js';
import { isClaimable } from '../state/transitions.js';
import { findThread } from '../storage/repository.js';
import { deliverNotices } from './hooks.js';
import { work } from './work.js';
import { Visit } from './worker.js';

/** Carries on a run that was handed off or abandoned, and calls hooks that are owed. Safe to repeat. */
export async function runTask(settings: Settings, task: Task): Promise<void> {
  const { tasks, clock } = settings;
  const visit = new Visit(settings, { uid: task.uid }, tasks?.timeoutSeconds);
  // Failing to enqueue fails this task, which is then delivered again.
  const lookAgain = async (notBefore: number): Promise<void> => tasks?.enqueue({ ...task, notBefore });

  // The emulator delivers every task at once.
  const early = Math.min(task.notBefore - visit.now, visit.timeLeft);
  if (early > 0) await sleep(clock, early);
  if (!hasTimeToWork(visit)) return lookAgain(task.notBefore);

  let snapshot = await findThread(visit, task.threadId);
  if (snapshot && isClaimable(snapshot.thread.run, visit.now)) {
    snapshot = await claimAbandoned(visit, snapshot);
    if (isMine(visit, snapshot.thread)) snapshot = await work(visit, snapshot);
  }
  if (!snapshot) return;
  await deliverNotices(visit, snapshot);

  const times = whenToLookAgain(visit, task, snapshot.thread);
  if (times.length > 0) await lookAgain(Math.min(...times));
}

/** A task watches its own worker alone, as a later one has a watchdog too. */
function whenToLookAgain({ now, settings }: Visit, { worker, pending }: Task, thread: Thread): number[] {
  const { run, notices, updatedAt } = thread;
  const times = notices.flatMap((notice) =>
    notice.worker === worker && notice.dueAt > now ? notice.dueAt : [],
  );
  if (run.status === 'running' && run.lease.worker === worker) times.push(run.lease.until);
  if (pending?.updatedAt === updatedAt && pending.until > now) times.push(now + settings.leaseMs);
  return times;
}
