import { sleep } from '../../common/clock.js';
import type { Thread } from '../format/thread.js';
import type { Settings, Task } from '../settings.js';
import { isClaimable, isClaimedBy } from '../state/run.js';
import { claimAbandoned } from './claim.js';
import { callHooks } from './hooks.js';
import { work } from './work.js';
import { Worker } from './worker.js';

/** Carries on a run that was handed off or abandoned, and calls hooks that are owed. Safe to repeat. */
export async function runTask(settings: Settings, task: Task): Promise<void> {
  const { tasks, clock } = settings;
  const worker = new Worker(settings, task.uid, tasks?.timeoutSeconds);
  // Failing to enqueue fails this task, which is then delivered again.
  const lookAgain = async (notBefore: number): Promise<void> => tasks?.enqueue({ ...task, notBefore });

  // The emulator delivers every task at once.
  const early = Math.min(task.notBefore - worker.now, worker.timeLeft);
  if (early > 0) await sleep(clock, early);
  if (!worker.hasTimeToWork) return lookAgain(task.notBefore);

  let snapshot = await worker.repository.find(task.threadId);
  if (snapshot && isClaimable(snapshot.thread.run, worker.now)) {
    snapshot = await claimAbandoned(worker, snapshot);
    if (isClaimedBy(snapshot.thread.run, worker.id)) snapshot = await work(worker, snapshot);
  }
  if (!snapshot) return;
  await callHooks(worker, snapshot);

  const times = whenToLookAgain(worker, task, snapshot.thread);
  if (times.length > 0) await lookAgain(Math.min(...times));
}

/** A task watches its own worker alone, as a later one has a watchdog too. */
function whenToLookAgain({ now, settings }: Worker, { worker, pending }: Task, thread: Thread): number[] {
  const { run, notices, updatedAt } = thread;
  const times = notices.flatMap((call) => (call.worker === worker && call.dueAt > now ? call.dueAt : []));
  if (run.status === 'running' && run.lease.worker === worker) times.push(run.lease.until);
  if (pending?.updatedAt === updatedAt && pending.until > now) times.push(now + settings.leaseMs);
  return times;
}
