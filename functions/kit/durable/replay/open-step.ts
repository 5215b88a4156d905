import type { OpenInterrupt } from '../format/thread.js';

/** An interrupt as a step raises it. It gets its id and expiry when the pause is stored. */
export type RaisedInterrupt = Omit<OpenInterrupt, 'id' | 'expiresAt'>;

/** Why a step can go no further in this pass. */
export type Suspension =
  | { type: 'interrupt'; interrupt: RaisedInterrupt }
  | { type: 'out-of-time' }
  | { type: 'lease-lost' }
  /** The run is ending, or the code that took the step has. */
  | { type: 'halted' };

/** A step that has begun and not settled. Together they form a tree, which tells when a run can go no further. */
export class OpenStep {
  readonly #children = new Set<OpenStep>();
  #suspension?: Suspension;

  constructor(
    readonly key: string,
    /** A group or a tracked read: while it has no steps of its own, it is on its way to one. */
    private readonly isPreparing = false,
    private readonly parent?: OpenStep,
  ) {}

  begin(key: string, isPreparing = false): OpenStep {
    const child = new OpenStep(key, isPreparing, this);
    this.#children.add(child);
    return child;
  }

  end(): void {
    if (this.parent) this.parent.#children.delete(this);
  }

  /** Forgets the steps of an attempt that is over. */
  abandonChildren(): void {
    this.#children.clear();
  }

  suspend(reason: Suspension): void {
    this.#suspension = reason;
  }

  get isBlocked(): boolean {
    if (this.#suspension) return true;
    return this.#children.size > 0 && [...this.#children].every((child) => child.isBlocked);
  }

  get isBusy(): boolean {
    return [...this.#children].some((child) => child.isPreparing && child.#children.size === 0);
  }

  /** In call order. */
  get suspensions(): Suspension[] {
    return this.#suspension ? [this.#suspension] : [...this.#children].flatMap((child) => child.suspensions);
  }

  get interrupts(): RaisedInterrupt[] {
    return this.suspensions.flatMap((reason) => (reason.type === 'interrupt' ? reason.interrupt : []));
  }
}
