import type { ListReply } from '../../functions/kit/protocol/index.js';
import type { FlowClient } from '../flow-client.js';
import { type RequestError, toRequestError } from '../request-error.js';
import type { LiveThread } from '../watch.js';
import type { FollowOptions } from './follow-thread.js';
import { type ChangeChannel, joinChanges, onReturn } from './page-events.js';
import { View } from './view.js';

export interface ThreadListState {
  /** Newest first. */
  threads: ListReply['threads'];
  /** True until the first page has come, or has failed to. */
  loading: boolean;
  /** Set while there are older threads for `loadOlder`. */
  cursor?: string;
  /** Why the last read or action failed. */
  error?: RequestError;
}

/** The user's threads with one flow, kept up to date. */
export class ThreadListView extends View<ThreadListState> {
  private pages = 1;
  private channel?: ChangeChannel;
  private lastRead: Promise<void> = Promise.resolve();
  private isStale = false;
  /** The newest live documents, of every flow. Set only while the listener works. */
  private live?: Map<string, LiveThread>;

  constructor(
    private readonly client: FlowClient,
    private readonly options: FollowOptions & { flowKey: string },
  ) {
    super({ threads: [], loading: true });
  }

  /** Reads run one at a time, and all the calls that come during one share the next. */
  refresh(): Promise<void> {
    this.isStale = true;
    this.lastRead = this.lastRead.then(async () => {
      if (this.isStale) await this.showingErrors(this.read());
    });
    return this.lastRead;
  }

  loadOlder(): Promise<void> {
    if (this.state.cursor) this.pages++;
    return this.refresh();
  }

  rename(threadId: string, title: string): Promise<void> {
    return this.refreshAfter(threadId, this.client.rename({ threadId }, title));
  }

  delete(threadId: string): Promise<void> {
    return this.refreshAfter(threadId, this.client.delete({ threadId }));
  }

  protected start(): (() => void)[] {
    const { flowKey, live, refreshOnFocus = true } = this.options;
    const refreshUnlessLive = (): unknown => this.live ?? this.refresh();
    const onError = (error: Error): void => {
      this.live = undefined;
      console.error(error);
    };
    this.channel = joinChanges(flowKey, refreshUnlessLive);
    void this.refresh();
    return [
      this.channel.leave,
      onReturn(() => refreshOnFocus && refreshUnlessLive()),
      ...(live ? [this.client.watchAll((threads) => this.showLive(threads), { onError })] : []),
    ];
  }

  /** A listed thread is updated in place. One that has come or gone needs a `list`, which knows this flow's from others. */
  private showLive(threads: LiveThread[]): void {
    const before = this.live;
    const now = new Map(threads.map((thread) => [thread.threadId, thread]));
    this.live = now;
    const listed = new Set(this.state.threads.map(({ threadId }) => threadId));
    const hasCome = threads.some(({ threadId }) => !listed.has(threadId) && !before?.has(threadId));
    const hasGone = [...listed].some((threadId) => before?.has(threadId) && !now.has(threadId));
    this.show({ ...this.state, threads: this.withLive(this.state.threads) });
    if (hasCome || hasGone) void this.refresh();
  }

  private withLive(threads: ListReply['threads']): ListReply['threads'] {
    const updated = threads.map((listed) => {
      const { status, title, updatedAt } = this.live?.get(listed.threadId) ?? listed;
      return updatedAt < listed.updatedAt ? listed : { ...listed, status, title, updatedAt };
    });
    return updated.sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));
  }

  private refreshAfter(threadId: string, request: Promise<unknown>): Promise<void> {
    return this.showingErrors(
      request.then(() => {
        this.channel?.announce(threadId);
        return this.refresh();
      }),
    );
  }

  private async read(): Promise<void> {
    this.isStale = false;
    let { threads, cursor } = await this.client.list();
    for (let page = 1; page < this.pages && cursor; page++) {
      const next = await this.client.list({ cursor });
      threads = [...threads, ...next.threads];
      cursor = next.cursor;
    }
    this.show({ threads: this.withLive(threads), cursor, loading: false });
  }

  private showingErrors(work: Promise<void>): Promise<void> {
    return work.catch((error) => this.show({ ...this.state, loading: false, error: toRequestError(error) }));
  }
}
