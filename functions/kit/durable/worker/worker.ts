import { randomId } from '../../common/ids.js';
import type { TimeLimits } from '../replay/run-host.js';
import type { Settings } from '../settings.js';
import { withHookCalls } from '../state/hook-calls.js';
import type { Claim } from '../state/run.js';
import { Repository } from '../storage/repository.js';
import { chargeBytes } from './budget.js';
import { timeLimits } from './deadline.js';
import { Watchdog } from './watchdog.js';

/** Whoever may claim a run: one request or one task, with the time that its function gives it. */
export class Worker {
  readonly id = randomId();
  readonly time: TimeLimits;
  readonly repository: Repository;
  readonly watchdog: Watchdog;

  constructor(
    readonly settings: Settings,
    readonly uid: string,
    timeoutSeconds = settings.timeoutSeconds,
  ) {
    const { store, clock, flow, threadTtlMs, live } = settings;
    this.time = timeLimits(settings, timeoutSeconds);
    const { deadline } = this.time;
    this.watchdog = new Watchdog(settings, { id: this.id, uid, deadline });
    this.repository = new Repository({
      store,
      clock,
      uid,
      flow: flow.name,
      threadTtlMs,
      live,
      limits: settings.limits,
      charge: (bytes) => chargeBytes(this, bytes),
      deadline,
      beforeCommit: (before, next) =>
        withHookCalls(before, next, settings, { worker: this.id, dueAt: this.claim().until }),
    });
  }

  get now(): number {
    return this.settings.clock.now();
  }

  get timeLeft(): number {
    return this.time.deadline - this.now;
  }

  /** Whether taking on a run is still worth it. */
  get hasTimeToWork(): boolean {
    return this.timeLeft > this.time.allowedMs / 4;
  }

  claim(): Claim {
    return { worker: this.id, until: this.now + this.settings.leaseMs };
  }
}
