import type { FlowClient } from '../flow-client.js';
import { RequestError } from '../request-error.js';
import { type FollowOptions, followThread } from './follow-thread.js';
import { RunActions } from './run-actions.js';
import { emptyThread, mayAdvance, type ThreadState } from './thread-state.js';
import { ThreadStore } from './thread-store.js';
import { View } from './view.js';

export interface ViewOptions extends FollowOptions {
  flowKey: string;
  storageKey: string | false;
  /** The thread to show first. */
  threadId?: string;
  runs?: boolean;
}

/** What one component shows of a flow: the thread that is open, remembered across reloads. */
export class FlowView<Input, Output> extends View<ThreadState<Output>> {
  private unmounted!: AbortSignal;
  private opened?: { actions: RunActions<Input, Output>; close(): void };

  constructor(
    private readonly client: FlowClient<Input, Output>,
    private readonly options: ViewOptions,
  ) {
    super(emptyThread(options.threadId));
  }

  get actions(): RunActions<Input, Output> {
    this.ensureStarted();
    return (this.opened as NonNullable<typeof this.opened>).actions;
  }

  open(threadId: string | undefined): void {
    this.ensureStarted();
    this.openThread(threadId);
  }

  protected start(unmounted: AbortSignal): (() => void)[] {
    this.unmounted = unmounted;
    const { threadId } = this.state;
    this.openThread(threadId ?? this.withStorage((tab, key) => tab.getItem(key)), !threadId);
    return [() => this.opened?.close()];
  }

  private openThread(threadId: string | undefined, isRemembered = false): void {
    this.opened?.close();
    const show = (state: ThreadState<Output>): void => {
      const gone =
        state.error instanceof RequestError && state.error.code === 'not-found' && state.error.reason;
      // The thread was deleted meanwhile, or another user has signed in.
      if (isRemembered && threadId && gone && !state.runId) {
        this.openThread(undefined);
      } else {
        follower.track(state);
        this.remember(state);
      }
    };
    const { client, unmounted, options } = this;
    const follower = followThread(client, options, {
      sync: (how) => store.sync(how),
      mayAdvance: () => mayAdvance(store.state),
    });
    const store = new ThreadStore(
      { client, unmounted, show, runs: options.runs, announce: follower.announce },
      threadId,
    );
    this.opened = {
      actions: new RunActions(store),
      close() {
        store.close();
        follower.stop();
      },
    };
    show(store.state);
    if (threadId) void store.refresh();
  }

  private remember(state: ThreadState<Output>): void {
    const { threadId } = state;
    if (threadId !== this.state.threadId || state.status === 'loading') {
      this.withStorage((tab, key) => void (threadId ? tab.setItem(key, threadId) : tab.removeItem(key)));
    }
    this.show(state);
  }

  private withStorage(use: (tab: Storage, key: string) => string | null | undefined): string | undefined {
    const { storageKey } = this.options;
    try {
      return (storageKey && use(sessionStorage, storageKey)) || undefined;
    } catch {
      // React Native has no storage, and a browser may forbid it.
      return undefined;
    }
  }
}
