import { failedPrecondition, type RekindleError } from '../../common/errors.js';
import { copyAsJson } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import type { Call } from '../../steps/call.js';
import type { Outcome } from '../../steps/outcome.js';
import { reviveError } from '../../steps/recorded-error.js';
import type {
  Group,
  GroupName,
  SettledCall,
  StepRunner,
  TextListener,
  ThreadHistory,
} from '../../steps/step-runner.js';
import type { NewEntry } from '../format/journal.js';
import type { StepResult, Turn } from '../format/results.js';
import { describeStep, keysUnder } from '../format/step-key.js';
import { liveCall } from './live-call.js';
import { liveModelCall } from './live-model-call.js';
import type { OpenStep } from './open-step.js';
import type { Pass } from './pass.js';
import { Sequencer } from './sequencer.js';

const PATIENCE_MS = 3000;
const LENIENT_PATIENCE_MS = 10;

/** Records and replays the steps of one piece of code: the flow's function, or one attempt at a call. */
export class ReplayScope implements StepRunner {
  readonly durable = true;
  readonly sequencer: Sequencer;
  readonly close: () => void;
  #isClosed = false;
  readonly #nextKey: ReturnType<typeof keysUnder>;

  /** Code that is not `strict` may leave recorded steps out, as a tool may once it has `ctx.resumed`. */
  constructor(
    readonly pass: Pass,
    private readonly step: OpenStep,
    strict: boolean,
  ) {
    this.#nextKey = keysUnder(step.key);
    this.sequencer = new Sequencer(pass.records.scope(step.key), {
      clock: pass.host.clock,
      patienceMs: strict ? PATIENCE_MS : LENIENT_PATIENCE_MS,
      isBusy: () => step.isBusy,
      onDivergence: strict
        ? (missing, instead) => pass.halt({ type: 'failed', error: diverged(missing, instead) })
        : undefined,
    });
    this.close = pass.onStop(() => {
      this.#isClosed = true;
      this.sequencer.stop();
    });
  }

  /** Whether a step of this code may still cause an effect or call a model. */
  get mayStart(): boolean {
    return !this.#isClosed && !this.pass.haltSignal.aborted;
  }

  get isFlow(): boolean {
    return this.step.key === '';
  }

  nested(step: OpenStep, strict: boolean): ReplayScope {
    return new ReplayScope(this.pass, step, strict);
  }

  async group<T>({ kind, name }: GroupName, run: (group: Group) => Promise<T>): Promise<T> {
    const step = this.step.begin(this.#nextKey(kind, name), true);
    const nextKey = keysUnder(step.key);
    let notes = 0;
    try {
      return await run({
        model: (request) => this.#model(step.begin(nextKey('model', '')), request),
        call: (call) => this.#call(step.begin(nextKey(call.kind, call.name)), call),
        note: (messages) => this.#note(step.key, notes++, messages),
        listen: () => this.#listen(),
        refs: this.pass.refs,
      });
    } finally {
      this.pass.end(step);
    }
  }

  call(call: Call): Promise<SettledCall> {
    return this.#call(this.step.begin(this.#nextKey(call.kind, call.name)), call);
  }

  track<T>(work: Promise<T>): Promise<T> {
    const step = this.step.begin('', true);
    return work.finally(() => this.pass.end(step));
  }

  claimThread(): ThreadHistory {
    if (this.pass.claimThread()) return this.pass.host.history;
    const message =
      'A run has one unnamed chat, which continues the thread. Give this one a name: ai.chat({name}).';
    throw failedPrecondition('second-thread-chat', message);
  }

  /** Records a live step's result, and waits for its turn to be handed over. False if the lease was lost. */
  conclude(key: string, result: StepResult, { commit }: { commit: boolean }): Promise<boolean> {
    const { pass } = this;
    pass.record({ type: 'ended', key, result: copyAsJson(result) });
    if (pass.isStopped) return Promise.resolve(false);
    return this.sequencer.release(commit ? pass.host.commit() : Promise.resolve(true));
  }

  async #model(step: OpenStep, request: Parameters<Group['model']>[0]): Promise<Turn> {
    const { turn, error } = await this.#settle(step, { type: 'reached', key: step.key }, () =>
      liveModelCall(this, step, request),
    );
    if (error) throw reviveError(error);
    return turn as Turn;
  }

  async #call(step: OpenStep, call: Call): Promise<SettledCall> {
    const identity = call.ref === undefined ? { input: call.input } : { ref: call.ref };
    const reached: NewEntry = { type: 'reached', key: step.key, ...identity };
    const { replayed, ...result } = await this.#settle(step, reached, () => liveCall(this, step, call));
    if (!result.question) return { type: 'ended', outcome: result.outcome as Outcome, replayed };
    return {
      type: 'interrupted',
      interrupt: result.question,
      idempotencyKey: result.idempotencyKey,
      replayed,
    };
  }

  /** The first run and every replay get the same thing: a copy of what is recorded. */
  async #settle(
    step: OpenStep,
    reached: NewEntry,
    runLive: () => Promise<void>,
  ): Promise<StepResult & { replayed: boolean }> {
    const { pass } = this;
    await this.sequencer.reach(step.key);
    if (this.#isClosed) return pass.suspend(step, { type: 'halted' });
    if (!pass.records.step(step.key)) pass.record(reached);
    const replayed = pass.records.step(step.key)?.result !== undefined;
    if (!replayed) {
      pass.goLive(step);
      await runLive();
    }
    pass.end(step);
    return { ...structuredClone(pass.records.step(step.key)?.result as StepResult), replayed };
  }

  #note(key: string, position: number, messages: Message[]): void {
    if (position < this.pass.records.noteCount(key)) return;
    const copy = copyAsJson(messages);
    // Code that has diverged from the journal adds nothing to it.
    void this.sequencer.caughtUp.then(() => this.pass.record({ type: 'noted', key, messages: copy }));
  }

  /** A sub-agent talks to its caller, not to the user. */
  #listen(): TextListener | undefined {
    const { send } = this.pass.host;
    if (!send || !this.isFlow) return undefined;
    let length = 0;
    return {
      send(text) {
        length += text.length;
        if (text) send({ type: 'text', text });
      },
      reset() {
        if (length > 0) send({ type: 'reset', length });
        length = 0;
      },
    };
  }
}

export function diverged(missing: string, instead?: string): RekindleError {
  const now = instead ? `came to ${describeStep(instead)}` : 'left it out';
  const message =
    `The flow no longer takes the steps that this run recorded: the journal has ${describeStep(missing)}, but the ` +
    `code ${now}. Nothing was lost. Deploy the earlier flow and resume with retry, or send a new input.`;
  return failedPrecondition('flow-changed', message);
}
