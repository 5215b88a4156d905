import type { Interrupt } from '../../functions/kit/protocol/index.js';
import { DOUBLE_CLICK_MS } from '../wait.js';

/**
 * Keeps a screen's interrupts still just after an answer. Otherwise the next one would take the answered
 * one's place, and the second half of a double click would approve a call that nobody has seen.
 * No answer is ever dropped for being quick, so code may give several at once.
 */
export class SteadyInterrupts {
  private open: Interrupt[] = [];
  private shown: Interrupt[] = [];
  private timer?: ReturnType<typeof setTimeout>;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly onRelease: () => void) {}

  /** What to show of `open`. During a hold that is what showed before, or nothing once all of that is answered. */
  show(open: Interrupt[]): Interrupt[] {
    this.open = open;
    if (this.timer === undefined) this.shown = open;
    else if (!open.some(({ id }) => this.isShown(id))) this.shown = [];
    return this.shown;
  }

  isShown(interruptId: string): boolean {
    return this.shown.some(({ id }) => id === interruptId);
  }

  /** Each call starts the time afresh, which covers a triple click and a key that is held down. */
  hold(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.onRelease();
      for (const resolve of this.waiting.splice(0)) resolve();
    }, DOUBLE_CLICK_MS);
  }

  /** Resolves once what shows is what is open. */
  async caughtUp(): Promise<void> {
    const isCurrent = this.open.length === this.shown.length && this.open.every(({ id }) => this.isShown(id));
    if (this.timer !== undefined && !isCurrent) await new Promise<void>((done) => this.waiting.push(done));
  }
}
