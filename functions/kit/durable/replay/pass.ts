import { linkAbort } from '../../common/abort.js';
import type { Entry, NewEntry } from '../format/journal.js';
import { Records } from '../state/records.js';
import { OpenStep, type Suspension } from './open-step.js';
import type { PassResult, RunHost } from './run-host.js';

/** How long calls get to report, after their signal has fired. */
const GRACE_AFTER_CANCEL_MS = 5000;
const GRACE_AFTER_DEADLINE_MS = 200;

/** One pass through a flow's function, from its top until the run ends or can go no further. */
export class Pass {
  readonly records: Records;
  readonly root = new OpenStep('');
  readonly refs = new Set<string>();
  readonly stopped: Promise<PassResult>;
  readonly #cancellation = linkAbort();
  readonly #halt = linkAbort();
  /** Steps that are really at work: the pass does not stop while one can still advance. */
  readonly #live = new Set<OpenStep>();
  readonly #cleanUps = new Set<() => void>();
  #ending?: PassResult;
  #resolve?: (stop: PassResult) => void;
  #hasClaimedThread = false;
  #checks = 0;

  constructor(
    readonly host: RunHost,
    entries: readonly Entry[],
  ) {
    this.records = new Records(entries);
    this.stopped = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    const { clock, time } = host;
    this.onStop(clock.after(time.deadline - clock.now(), () => this.#reachDeadline()));
  }

  /** Fires when the run is cancelled. */
  get cancelSignal(): AbortSignal {
    return this.#cancellation.signal;
  }

  /** Fires when nothing more may start. Model calls are dropped then; calls go on. */
  get haltSignal(): AbortSignal {
    return this.#halt.signal;
  }

  get isStopped(): boolean {
    return this.#resolve === undefined;
  }

  get timeLeft(): number {
    return this.host.time.deadline - this.host.clock.now();
  }

  record(event: NewEntry): void {
    if (this.isStopped) return;
    const entry = { ...event, at: this.host.clock.now() };
    this.records.apply(entry);
    this.host.add(entry);
  }

  /** True the first time only. */
  claimThread(): boolean {
    const isFirst = !this.#hasClaimedThread;
    this.#hasClaimedThread = true;
    return isFirst;
  }

  onStop(cleanUp: () => void): () => void {
    this.#cleanUps.add(cleanUp);
    return () => {
      this.#cleanUps.delete(cleanUp);
      cleanUp();
    };
  }

  goLive(step: OpenStep): void {
    this.#live.add(step);
  }

  end(step: OpenStep): void {
    this.#live.delete(step);
    step.end();
    this.#stopIfStuck();
  }

  /** The promise never settles, so no `catch` in the flow's code can swallow the pause. */
  suspend(step: OpenStep, reason: Suspension): Promise<never> {
    this.#live.delete(step);
    step.suspend(reason);
    this.#stopIfStuck();
    return new Promise(() => {});
  }

  /** Starts nothing more, and stops for this reason once the calls under way have ended. */
  halt(ending: PassResult): void {
    if (!this.#ending || this.#ending.type === 'out-of-time' || ending.type === 'lease-lost')
      this.#ending = ending;
    this.#halt.abort();
    this.#stopIfStuck();
  }

  cancel(): void {
    if (this.isStopped || this.cancelSignal.aborted) return;
    this.halt({ type: 'lease-lost' });
    this.#cancellation.abort();
    this.onStop(this.host.clock.after(GRACE_AFTER_CANCEL_MS, () => this.#stop()));
  }

  #reachDeadline(): void {
    this.halt({ type: 'out-of-time' });
    this.onStop(this.host.clock.after(GRACE_AFTER_DEADLINE_MS, () => this.#stop()));
  }

  #stopIfStuck(): void {
    const isStuck = (): boolean =>
      (this.#ending !== undefined || this.root.isBlocked) && [...this.#live].every((step) => step.isBlocked);
    if (!isStuck()) return;
    // Code that has just been given a result gets a tick to come to its next step.
    const check = ++this.#checks;
    void this.host.clock.tick().then(() => check === this.#checks && isStuck() && this.#stop());
  }

  #stop(): void {
    const resolve = this.#resolve;
    if (!resolve) return;
    // A call that waits on its own sub-agent's interrupt is meant to run again. One that merely ran out
    // of time stays unconfirmed, as its code may not be written for that.
    for (const step of this.#live) {
      if (step.isBlocked && step.interrupts.length > 0) this.record({ type: 'parked', key: step.key });
    }
    this.#resolve = undefined;
    this.#halt.abort();
    for (const cleanUp of this.#cleanUps) cleanUp();

    const ending = this.#ending ?? { type: 'out-of-time' };
    const { interrupts } = this.root;
    resolve(ending.type === 'out-of-time' && interrupts.length > 0 ? { type: 'paused', interrupts } : ending);
  }
}
