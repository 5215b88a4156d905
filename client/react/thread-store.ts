import type { Answer, Message, Reply } from '../../functions/kit/protocol/index.js';
import type { Listeners } from '../connection.js';
import type { FlowClient, RunRef } from '../flow-client.js';
import { RequestError, toRequestError } from '../request-error.js';
import {
  changesOfChunk,
  changesOfReply,
  changesOfThread,
  emptyThread,
  messagesOf,
  type ThreadState,
} from './thread-state.js';

type Outcome<Output> = Promise<Reply<Output> | undefined>;
type Changes<Output> = Partial<ThreadState<Output>>;

/** One open thread. After `close`, whatever is still in flight changes nothing. */
export class ThreadStore<Input, Output> {
  state: ThreadState<Output>;
  private readonly closed = new AbortController();
  /** Actions take turns, so that an older reply never overwrites a newer one. */
  private lastTurn: Promise<unknown> = Promise.resolve();
  private readonly answering = new Set<string>();
  /** While a send waits its turn, `runId` is still that of the run before. */
  private sending?: 'waiting' | 'sent';
  private cancelWanted = false;
  /** A send whose fate is unknown. The same input again takes its id, so it cannot run twice. */
  private undelivered?: { json: string; requestId?: string };

  constructor(
    private readonly client: FlowClient<Input, Output>,
    private readonly onChange: (state: ThreadState<Output>) => void,
    threadId?: string,
  ) {
    this.state = emptyThread(threadId);
  }

  close(): void {
    this.closed.abort();
  }

  /** Reads the thread, then follows a working run and runs the client tools that wait. */
  refresh(): Outcome<Output> {
    return this.takeTurn(async (listeners) => {
      if (!this.state.threadId) return undefined;
      const thread = await this.client.get({ threadId: this.state.threadId }, listeners);
      this.change(changesOfThread(thread));
      const mayAdvance =
        thread.status === 'running' || thread.interrupts.some(({ kind }) => kind === 'input');
      return mayAdvance ? this.show(await this.client.resume(thread, listeners)) : thread;
    });
  }

  async send(input: Input): Outcome<Output> {
    if (this.sending || this.state.status === 'running') {
      this.change({ error: new RequestError('aborted', 'A run is working. Wait for it, or cancel it.') });
      return undefined;
    }
    this.sending = 'waiting';
    return this.takeTurn(async (listeners) => {
      const { threadId, runId, status, messages, interrupts, output } = this.state;
      const sent: Message[] = typeof input === 'string' ? [{ role: 'user', content: [{ text: input }] }] : [];
      let json = '';
      try {
        json = JSON.stringify(input) ?? '';
        const requestId = this.undelivered?.json === json ? this.undelivered.requestId : undefined;
        this.undelivered = undefined;
        this.sending = 'sent';
        const cleared = { ...emptyThread<Output>(threadId), runId: undefined, output: undefined };
        this.change({ ...cleared, status: 'running', messages: [...messages, ...sent] });
        return await this.show(await this.client.send(input, { ...listeners, threadId, requestId }));
      } catch (error) {
        const { requestId, threadId: startedThread, runId: startedRun } = toRequestError(error);
        this.cancelWanted = false;
        if (startedRun) this.change({ threadId: startedThread, runId: startedRun });
        else this.change({ runId, status, messages, interrupts, output });
        this.undelivered = startedRun ? undefined : { json, requestId };
        throw error;
      } finally {
        this.sending = undefined;
      }
    });
  }

  async answer(answer: Answer): Outcome<Output> {
    if (this.answering.has(answer.id)) return undefined;
    const asked = this.state.interrupts.find(({ id }) => id === answer.id);
    this.answering.add(answer.id);
    this.change({});
    return this.takeTurn(async (listeners) => {
      const { status, interrupts } = this.state;
      try {
        if (asked && interrupts.every(({ id }) => id === answer.id)) this.change({ status: 'running' });
        const reply = await this.client.resume(this.run(), { ...listeners, answers: [answer] });
        return await this.show(reply);
      } catch (error) {
        this.change({ status });
        // The interrupt may have been answered elsewhere, or have expired.
        if (toRequestError(error).code === 'failed-precondition') await this.show();
        throw error;
      } finally {
        this.answering.delete(answer.id);
        this.change({});
      }
    });
  }

  retry(): Outcome<Output> {
    return this.takeTurn(async (listeners) => {
      const { status } = this.state;
      const run = this.run();
      this.change({ status: 'running' });
      try {
        return await this.show(await this.client.resume(run, { ...listeners, retry: true }));
      } catch (error) {
        this.change({ status });
        throw error;
      }
    });
  }

  /** Does not wait its turn, since the action ahead of it lasts as long as the run. */
  async cancel(): Promise<void> {
    const { threadId, runId } = this.state;
    this.cancelWanted = this.sending === 'waiting' || (this.sending === 'sent' && !runId);
    if (!threadId) return;
    try {
      await this.client.cancel({ threadId, runId });
      await this.takeTurn(() => this.show());
    } catch (error) {
      this.change({ error: toRequestError(error) });
    }
  }

  async loadOlder(): Promise<void> {
    const { cursor } = this.state;
    if (!cursor) return;
    try {
      const older = await this.client.get(this.run(), { cursor });
      if (this.state.cursor !== cursor) return;
      this.change({ messages: [...messagesOf(older), ...this.state.messages], cursor: older.cursor });
    } catch (error) {
      this.change({ error: toRequestError(error) });
    }
  }

  private takeTurn(action: (listeners: Listeners) => Outcome<Output>): Outcome<Output> {
    const turn = this.lastTurn
      .then(() => {
        this.change({ error: undefined });
        return action({
          signal: this.closed.signal,
          onChunk: (chunk) => this.change(changesOfChunk(this.state, chunk)),
        });
      })
      .catch((error: unknown) => {
        const { status } = this.state;
        this.change({ error: toRequestError(error), status: status === 'loading' ? 'idle' : status });
        return undefined;
      });
    this.lastTurn = turn;
    return turn;
  }

  /** Shows the thread as it is stored. If that cannot be read, the reply is still not lost. */
  private async show(reply?: Reply<Output>): Outcome<Output> {
    try {
      const { threadId } = reply ?? this.run();
      this.change(changesOfThread(await this.client.get({ threadId }, { signal: this.closed.signal })));
    } catch (error) {
      this.change({ ...(reply && changesOfReply(reply)), error: reply?.error ?? toRequestError(error) });
    }
    return reply;
  }

  private run(): RunRef {
    const { threadId, runId } = this.state;
    if (!threadId)
      throw new RequestError('failed-precondition', 'There is no thread yet. Send a message first.');
    return { threadId, runId };
  }

  private change(changes: Changes<Output>): void {
    if (this.closed.signal.aborted) return;
    this.state = { ...this.state, ...changes };
    this.onChange({
      ...this.state,
      interrupts: this.state.interrupts.filter(({ id }) => !this.answering.has(id)),
    });
    // A cancel that came before the run had an id.
    if (this.cancelWanted && this.sending !== 'waiting' && this.state.runId) {
      this.cancelWanted = false;
      if (this.state.status !== 'cancelled') void this.cancel();
    }
  }
}
