import type { Clock } from '../../common/clock.js';
import type { ScopeRecord } from '../state/records.js';

export interface SequencerOptions {
  clock: Clock;
  /** How long the code may keep a recorded step waiting, once another step is waiting for it. */
  patienceMs: number;
  /** Whether the code is known to be on its way to a step. */
  isBusy(): boolean;
  /** The code is not coming to the step at `missing`. Without this, that step is passed over. */
  onDivergence?(missing: string, instead: string | undefined): void;
}

/**
 * Hands results to one piece of code in the journal's order, one per tick, so that concurrent
 * branches come to their next steps in the same order on every run. New steps wait until it is done.
 */
export class Sequencer {
  readonly caughtUp: Promise<void>;
  #isCaughtUp: boolean;
  readonly #recorded: Set<string>;
  readonly #unreached: Set<string>;
  readonly #turns = new Map<string, PromiseWithResolver>();
  readonly #waiting = new Set<string>();
  #awaited?: { key: string; proceed(): void };
  #stopTimer?: () => void;
  #lastRelease: Promise<unknown> = Promise.resolve();

  constructor(
    { reached, ended }: ScopeRecord,
    private readonly options: SequencerOptions,
  ) {
    this.#recorded = new Set(reached);
    this.#unreached = new Set(reached);
    this.#isCaughtUp = reached.size === 0;
    for (const key of ended) this.#turns.set(key, promiseWithResolver());
    this.caughtUp = this.#play();
  }

  get isCaughtUp(): boolean {
    return this.#isCaughtUp;
  }

  /** A recorded step that the code has not come to. */
  get firstUnreached(): string | undefined {
    return this.#unreached.values().next().value;
  }

  /** Resolves when the step may have its recorded result or, if it has none, go live. */
  async reach(key: string): Promise<void> {
    this.#unreached.delete(key);
    this.#waiting.add(key);
    if (this.#awaited?.key === key) this.#awaited.proceed();
    else this.#watch();
    await (this.#turns.get(key)?.promise ?? this.caughtUp);
    this.#waiting.delete(key);
  }

  /** Releases a live result, after `recorded` and after those that entered the journal before it. */
  release<T>(recorded: Promise<T>): Promise<T> {
    const release = this.#lastRelease.then(() => this.options.clock.tick()).then(() => recorded);
    this.#lastRelease = release;
    return release;
  }

  stop(): void {
    this.#stopTimer?.();
    this.#awaited = undefined;
  }

  async #play(): Promise<void> {
    for (const [key, turn] of this.#turns) {
      await this.#untilReached(key);
      turn.resolve();
      await this.options.clock.tick();
    }
    for (const key of this.#unreached) await this.#untilReached(key);
    this.#isCaughtUp = true;
  }

  async #untilReached(key: string): Promise<void> {
    if (!this.#unreached.has(key)) return;
    await new Promise<void>((proceed) => {
      this.#awaited = { key, proceed };
      this.#watch();
    });
    this.stop();
  }

  #watch(): void {
    const { clock, patienceMs, isBusy, onDivergence } = this.options;
    const awaited = this.#awaited;
    this.#stopTimer?.();
    if (!awaited || this.#waiting.size === 0) return;
    this.#stopTimer = clock.after(patienceMs, () => {
      if (isBusy()) return this.#watch();
      if (!onDivergence) return awaited.proceed();
      onDivergence(
        awaited.key,
        [...this.#waiting].find((key) => !this.#recorded.has(key)),
      );
    });
  }
}

interface PromiseWithResolver {
  promise: Promise<void>;
  resolve(): void;
}

function promiseWithResolver(): PromiseWithResolver {
  let resolve = (): void => {};
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
