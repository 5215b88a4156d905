/** State for `useSyncExternalStore`, which does its I/O only while a component is mounted. */
export abstract class View<State> {
  private listener?: () => void;
  private mounted?: AbortController;

  constructor(protected state: State) {}

  readonly snapshot = (): State => this.state;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listener = listener;
    this.ensureStarted();
    return () => {
      this.listener = undefined;
      // Strict Mode subscribes again at once, and must not lose a send that an effect has made.
      void Promise.resolve().then(() => {
        if (this.listener) return;
        this.mounted?.abort();
        this.mounted = undefined;
      });
    };
  };

  /** Starts on first use, so that rendering on a server makes no request. */
  protected ensureStarted(): void {
    if (this.mounted) return;
    this.mounted = new AbortController();
    const { signal } = this.mounted;
    const stops = this.start(signal);
    for (const stop of stops) signal.addEventListener('abort', stop);
  }

  /** Returns the functions to call when the component has gone. */
  protected abstract start(unmounted: AbortSignal): (() => void)[];

  protected show(state: State): void {
    this.state = state;
    this.listener?.();
  }
}
