import { type Clock, systemClock } from '../../functions/kit/common/clock.js';
import type { Settings } from '../../functions/kit/durable/settings.js';
import { jobsOf } from '../../functions/kit/durable/state/jobs.js';
import { earliest } from '../../functions/kit/durable/state/waits.js';
import { doDueJobs } from '../../functions/kit/durable/worker/do-jobs.js';
import { Worker } from '../../functions/kit/durable/worker/worker.js';

/** The real time, plus what a test has skipped. */
export class TestClock implements Clock {
  #skippedMs = 0;
  readonly after = systemClock.after;
  readonly tick = systemClock.tick;

  now(): number {
    return systemClock.now() + this.#skippedMs;
  }

  skipTo(time: number): void {
    this.#skippedMs += Math.max(time - this.now(), 0);
  }
}

/** Moves the clock on by `ms`, stopping at each due time on the way to do what a task would. */
export async function advance(
  settings: Settings & { clock: TestClock },
  ms: number,
  asUser: <T>(uid: string, work: () => Promise<T>) => Promise<T>,
): Promise<void> {
  const { clock, store, flow } = settings;
  const end = clock.now() + ms;
  for (;;) {
    const times: number[] = [];
    let hasWorked = false;
    for (const { uid, threadId } of await store.listOpen({
      flow: flow.name,
      tag: 'unfinished',
      limit: Infinity,
    })) {
      const worker = new Worker(settings, uid);
      const snapshot = await worker.repository.find(threadId);
      if (!snapshot) continue;
      if (await asUser(uid, () => doDueJobs(worker, snapshot))) hasWorked = true;
      times.push(...jobsOf(snapshot.thread).flatMap(({ type, at }) => (type === 'wake' ? at : [])));
    }
    if (hasWorked) continue;
    const next = earliest(times) ?? Infinity;
    clock.skipTo(Math.min(next, end));
    if (next > end) return;
  }
}
