import type { Scheduler } from './scheduler.js';

const MOST_EVENTS = 100_000;

/** What happened in one play, and the first guarantee that it broke. */
export class Log {
  violation?: string;
  events = 0;
  readonly trace: [at: number, what: string, detail?: string][] = [];

  constructor(protected readonly scheduler: Scheduler) {}

  note(what: string, detail?: string) {
    this.trace.push([this.scheduler.now, what, detail]);
  }

  require(holds: unknown, violation: string) {
    if (!holds) this.violation ??= violation;
  }

  /** Runs `script`, whose `settle` lets everything happen, up to the first event that breaks a guarantee. */
  async watch(script: (settle: () => Promise<void>) => Promise<void>, onWarning = (_line: string) => {}) {
    const stopped = new Error();
    const settle = () =>
      this.scheduler.run(() => {
        this.require(++this.events < MOST_EVENTS, 'The schedule never came to rest');
        if (this.violation) throw stopped;
      });

    // The kit's back-off is random too, and its logs would drown the result.
    const { random } = Math;
    const { info, warn, error } = console;
    Math.random = this.scheduler.random;
    Object.assign(console, { info() {}, warn: onWarning, error: (line) => this.note('error logged', line) });
    try {
      await script(settle);
    } catch (thrown) {
      if (thrown !== stopped) throw thrown;
    } finally {
      Math.random = random;
      Object.assign(console, { info, warn, error });
    }
    return { events: this.events, violation: this.violation, trace: this.trace };
  }
}
