import type { ListReply } from '../../functions/kit/protocol/index.js';
import type { FlowClient } from '../flow-client.js';
import { type RequestError, toRequestError } from '../request-error.js';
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

  constructor(
    private readonly client: FlowClient,
    private readonly options: { flowKey: string; refreshOnFocus?: boolean },
  ) {
    super({ threads: [], loading: true });
  }

  /** Reads take turns, and all the calls that come during one share the next. */
  refresh(): Promise<void> {
    this.isStale = true;
    this.lastRead = this.lastRead.then(async () => {
      if (this.isStale) await this.reporting(this.read());
    });
    return this.lastRead;
  }

  loadOlder(): Promise<void> {
    if (this.state.cursor) this.pages++;
    return this.refresh();
  }

  delete(threadId: string): Promise<void> {
    return this.changing(threadId, this.client.delete({ threadId }));
  }

  protected start(): (() => void)[] {
    const { flowKey, refreshOnFocus = true } = this.options;
    this.channel = joinChanges(flowKey, () => this.refresh());
    void this.refresh();
    return [this.channel.leave, onReturn(() => refreshOnFocus && this.refresh())];
  }

  private changing(threadId: string, request: Promise<unknown>): Promise<void> {
    return this.reporting(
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
    this.show({ threads, cursor, loading: false });
  }

  private reporting(work: Promise<void>): Promise<void> {
    return work.catch((error) => this.show({ ...this.state, loading: false, error: toRequestError(error) }));
  }
}
