import { sleep } from '../../common/clock.js';
import { RekindleError } from '../../common/errors.js';
import { randomId } from '../../common/ids.js';
import { logException } from '../../common/log.js';
import type { Chunk } from '../../protocol/index.js';
import type { Caller, Thread } from '../format/thread.js';
import type { TimeLimits } from '../replay/run-host.js';
import type { Settings, Task } from '../settings.js';
import type { Claim } from '../state/transitions.js';

const MAX_STORE_FAILURES = 4;
const LONGEST_COMMIT_MS = 60_000;

/** One request or task: whom it is for, and how long it may take. It is the worker of any run that it claims. */
export class Visit {
  readonly worker = randomId();
  readonly time: TimeLimits;
  readonly uid: string;
  /** Absent when the owner's backend or a task is at work. */
  readonly caller?: Caller;
  readonly send?: (chunk: Chunk) => void;
  #watchdog?: Promise<void>;

  constructor(
    readonly settings: Settings,
    who: { uid: string; caller?: Caller; send?: (chunk: Chunk) => void },
    timeoutSeconds = settings.timeoutSeconds,
  ) {
    this.uid = who.uid;
    this.caller = who.caller;
    this.send = who.send;
    const allowedMs = workingTimeMs(timeoutSeconds);
    const longestAllowedMs = workingTimeMs(
      Math.max(settings.timeoutSeconds, settings.tasks?.timeoutSeconds ?? 0),
    );
    this.time = { deadline: this.now + allowedMs, allowedMs, longestAllowedMs };
  }

  get now(): number {
    return this.settings.clock.now();
  }

  get timeLeft(): number {
    return this.time.deadline - this.now;
  }

  claim(): Claim {
    return { worker: this.worker, until: this.now + this.settings.leaseMs };
  }

  /** Sets a task, once, that finishes the run whose lease this visit holds if this instance dies. */
  setWatchdog(threadId: string): Promise<void> {
    this.#watchdog ??= this.enqueue(threadId, this.now + this.settings.leaseMs);
    return this.#watchdog;
  }

  /** Sets the watchdog ahead of each attempt to claim `thread`'s run. */
  watchClaim(thread: Thread): Promise<void> {
    this.#watchdog = this.watchCommit(thread);
    return this.#watchdog;
  }

  /** Sets a task ahead of a commit to `thread` that leaves work to do. It outwaits a commit that is held up. */
  watchCommit({ id, updatedAt }: Thread): Promise<void> {
    const pending = { updatedAt, until: this.time.deadline + LONGEST_COMMIT_MS };
    return this.enqueue(id, this.now + this.settings.leaseMs, pending);
  }

  /** Never rejects: without tasks, a client's `resume` still carries the run on. */
  async enqueue(threadId: string, notBefore: number, pending?: Task['pending']): Promise<void> {
    const { uid, worker, settings } = this;
    try {
      await settings.tasks?.enqueue({ flow: settings.flow.name, uid, threadId, worker, notBefore, pending });
    } catch (error) {
      logException(
        'A task could not be enqueued. Check the Cloud Tasks roles of the service account.',
        error,
      );
    }
  }

  /**
   * Repeats `attempt` until it gives a value; undefined means that it lost a race. A failed commit may
   * have been applied, so every attempt after the first must read again and decide again.
   */
  async persist<T>(attempt: (isRepeat: boolean) => Promise<T | undefined>): Promise<T> {
    let failures = 0;
    for (let attempts = 0; ; attempts++) {
      try {
        const value = await attempt(attempts > 0);
        if (value !== undefined) return value;
      } catch (error) {
        if (error instanceof RekindleError) throw error;
        if (++failures >= MAX_STORE_FAILURES) throw storeUnavailable(error);
      }
      if (attempts > 2 && this.timeLeft < 0) throw storeUnavailable(new Error('Too many writers at once.'));
      if (attempts > 0)
        await sleep(this.settings.clock, Math.random() * Math.min(10 * 2 ** attempts, 500) + failures * 100);
    }
  }
}

/** The rest is kept for the last commit and the reply. */
function workingTimeMs(timeoutSeconds: number): number {
  const timeoutMs = timeoutSeconds * 1000;
  return timeoutMs - Math.min(5000, Math.max(timeoutMs / 5, 1000), timeoutMs / 2);
}

function storeUnavailable(cause: unknown): RekindleError {
  logException('A thread could not be read or written.', cause);
  const message = 'The thread could not be stored just now. Try again.';
  return new RekindleError({ status: 'UNAVAILABLE', reason: 'store-unavailable', message, cause });
}
