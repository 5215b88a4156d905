import type { Answer, Chunk } from '../../functions/kit/protocol/index.js';
import type { FlowClient } from '../flow-client.js';
import { RequestError, toRequestError } from '../request-error.js';
import { withInput, withRun } from './messages.js';
import { emptyRun } from './thread-state.js';
import type { Outcome, ThreadStore } from './thread-store.js';

/** What a user does to the runs of one open thread. Each shows at once, and is undone if it is refused. */
export class RunActions<Input, Output> {
  /** From a send until its run has an id. Meanwhile `runId` may still be that of the run before. */
  private starting?: { cancelWanted?: boolean };
  /** A send whose fate is unknown. The same input again takes its id, so it cannot run twice. */
  private undelivered?: { json: string; requestId?: string };

  private readonly client: FlowClient<Input, Output>;

  constructor(readonly store: ThreadStore<Input, Output>) {
    this.client = store.host.client;
  }

  /** With `replace`, it takes the place of that run and all later ones. */
  async send(input: Input, replace?: string): Outcome<Output> {
    const { store } = this;
    if (this.starting || store.state.status === 'running') {
      store.change({ error: new RequestError('aborted', 'A run is working. Wait for it, or cancel it.') });
      return undefined;
    }
    this.starting = {};
    return store.enqueue(async (listeners) => {
      const before = store.state;
      const onChunk = (chunk: Chunk): void => {
        listeners.onChunk?.(chunk);
        if (chunk.type !== 'run') return;
        this.started(chunk);
        if (store.host.runs) store.change({ runs: withRun(before.runs, chunk.runId, input, replace) });
      };
      let json = '';
      try {
        json = JSON.stringify([input, replace]);
        const requestId = this.undelivered?.json === json ? this.undelivered.requestId : undefined;
        this.undelivered = undefined;
        store.change({
          ...emptyRun(),
          interrupts: before.interrupts.filter(({ callId }) => callId),
          status: 'running',
          messages: withInput(before.messages, input, replace),
        });
        const { threadId } = before;
        const reply = await this.client.send(input, { ...listeners, onChunk, threadId, requestId, replace });
        this.started(reply);
        return await store.showResult(reply);
      } catch (error) {
        const { requestId, threadId, runId } = toRequestError(error);
        if (threadId && runId) this.started({ threadId, runId });
        else store.change(before);
        this.starting = undefined;
        this.undelivered = runId ? undefined : { json, requestId };
        throw error;
      }
    });
  }

  async replace(runId: string | undefined, input?: Input): Outcome<Output> {
    if (runId) return this.send(input as Input, runId);
    this.store.change({ error: new RequestError('failed-precondition', 'There is no run to replace.') });
    return undefined;
  }

  async answer(answer: Answer): Outcome<Output> {
    const { store } = this;
    const { answering, steady } = store;
    const asked = store.state.interrupts.find(({ id }) => id === answer.id);
    const isRepeat = answering.has(answer.id) || (!asked && steady.isShown(answer.id));
    steady.hold();
    if (isRepeat) return undefined;
    answering.add(answer.id);
    store.change({});

    return store.enqueue(async (listeners) => {
      const { status, interrupts } = store.state;
      try {
        const ofRun = interrupts.filter(({ callId }) => !callId);
        if (ofRun.length === 1 && ofRun[0]?.id === answer.id) store.change({ status: 'running' });
        const resumed = await this.client.resume(store.run(), { ...listeners, answers: [answer] });
        return await store.showResult(resumed);
      } catch (error) {
        store.change({ status });
        // The interrupt may have been answered elsewhere, or have expired.
        if (toRequestError(error).code === 'failed-precondition') await store.showResult();
        throw error;
      } finally {
        answering.delete(answer.id);
        store.change({});
      }
    });
  }

  retry(): Outcome<Output> {
    const { store } = this;
    return store.enqueue(async (listeners) => {
      const { status } = store.state;
      const run = store.run();
      store.change({ status: 'running' });
      try {
        return await store.showResult(await this.client.resume(run, { ...listeners, retry: true }));
      } catch (error) {
        store.change({ status });
        throw error;
      }
    });
  }

  /** Skips the queue, since the action ahead of it lasts as long as the run. */
  async cancel(callId?: string): Promise<void> {
    const { store } = this;
    const { threadId, runId } = store.state;
    if (this.starting && !callId) this.starting.cancelWanted = true;
    if (!threadId) return;
    try {
      await this.client.cancel(callId ? { threadId, callId } : { threadId, runId });
      await store.enqueue(() => store.showResult());
    } catch (error) {
      store.change({ error: toRequestError(error) });
    }
  }

  async rename(title: string): Promise<void> {
    const { store } = this;
    try {
      store.host.announce((await this.client.rename(store.run(), title)).threadId);
    } catch (error) {
      store.change({ error: toRequestError(error) });
    }
  }

  private started({ threadId, runId }: { threadId: string; runId: string }): void {
    const cancelWanted = this.starting?.cancelWanted;
    this.starting = undefined;
    this.store.change({ threadId, runId });
    if (cancelWanted) void this.cancel();
  }
}
