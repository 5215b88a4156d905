import type { Json } from '../../common/json.js';
import type { CallState } from '../../steps/call.js';
import type { Outcome } from '../../steps/outcome.js';
import type { Entry } from '../format/journal.js';
import type { InterruptRequest, RecordedAnswer, StepResult } from '../format/results.js';
import { outerStepOf, scopeOf } from '../format/step-key.js';

/** All that a journal says of one model call, tool call or `ai.run`. */
export interface StepRecord {
  state: CallState;
  asked?: { question: InterruptRequest; fingerprint: string; answered: boolean };
  wasSuspended?: boolean;
  late?: Outcome;
  result?: StepResult;
}

/** The steps of one piece of code: all that it came to, and those that ended, in that order. */
export interface ScopeRecord {
  reached: Set<string>;
  ended: Set<string>;
}

/** A run's journal, folded into where each step stands. */
export class Records {
  readonly entries: Entry[] = [];
  input?: Json;
  readonly #steps = new Map<string, StepRecord>();
  readonly #scopes = new Map<string, ScopeRecord>();
  readonly #notes = new Map<string, number>();
  readonly #outerSteps = new Set<string>();
  /** Failures that the flow's code has not built on, which a retry may therefore undo. */
  #lastFailures: string[] = [];

  constructor(entries: readonly Entry[]) {
    for (const entry of entries) this.apply(entry);
  }

  step(key: string): StepRecord | undefined {
    return this.#steps.get(key);
  }

  scope(key: string): ScopeRecord {
    const scope = this.#scopes.get(key) ?? { reached: new Set(), ended: new Set() };
    this.#scopes.set(key, scope);
    return scope;
  }

  noteCount(key: string): number {
    return this.#notes.get(key) ?? 0;
  }

  apply(entry: Entry): void {
    this.entries.push(entry);
    if (entry.type === 'input') this.input = entry.input;
    else if (entry.type === 'retried') this.#reopenFailures();
    else if (entry.type === 'noted') this.#notes.set(entry.key, this.noteCount(entry.key) + 1);
    else if (entry.type === 'reached') this.#reach(entry.key);
    else if (entry.type === 'ended') this.#end(entry.key, entry.result);
    else advanceCall(this.#steps.get(entry.key) as StepRecord, entry);
  }

  #reach(key: string): void {
    this.#steps.set(key, { state: {} });
    this.scope(scopeOf(key)).reached.add(key);
    if (scopeOf(key) !== '' || this.#outerSteps.has(outerStepOf(key))) return;
    this.#outerSteps.add(outerStepOf(key));
    this.#lastFailures = [];
  }

  #end(key: string, result: StepResult): void {
    (this.#steps.get(key) as StepRecord).result = result;
    this.scope(scopeOf(key)).ended.add(key);
    const isThrownAtFlow = result.error ?? (result.outcome?.thrown && outerStepOf(key) === key);
    if (isThrownAtFlow && scopeOf(key) === '') this.#lastFailures.push(key);
  }

  /** A call that threw is left as started without a result, so it reruns only as such a call may. */
  #reopenFailures(): void {
    for (const key of this.#lastFailures.splice(0)) {
      Object.assign(this.#steps.get(key) as StepRecord, { result: undefined, late: undefined });
      this.scope('').ended.delete(key);
    }
  }
}

function advanceCall(
  record: StepRecord,
  entry: Extract<Entry, { type: 'started' | 'parked' | 'asked' | 'answered' | 'late' }>,
): void {
  const { state, asked } = record;
  switch (entry.type) {
    case 'started':
      record.state = { ...state, started: true, unconfirmed: { idempotent: entry.idempotent } };
      record.wasSuspended = false;
      return;
    case 'parked':
      record.state = { ...state, unconfirmed: undefined };
      record.wasSuspended = true;
      return;
    case 'asked': {
      const { question } = entry;
      // Answering a question for input must not approve a tool that has changed since it was cleared.
      const fingerprint = question.kind === 'input' && asked ? asked.fingerprint : entry.fingerprint;
      const unconfirmed = question.fromTool ? undefined : state.unconfirmed;
      record.asked = { question, fingerprint, answered: false };
      record.state = { ...state, unconfirmed, editedInput: question.editedInput, given: undefined };
      return;
    }
    case 'answered':
      if (!asked) return;
      record.asked = { ...asked, answered: true };
      record.state = withAnswer(state, asked, entry.answer);
      return;
    case 'late':
      record.late = entry.outcome;
  }
}

function withAnswer(
  state: CallState,
  asked: NonNullable<StepRecord['asked']>,
  answer: RecordedAnswer,
): CallState {
  const { question, fingerprint } = asked;
  if (answer.type === 'deny') return { ...state, denied: { reason: answer.reason } };
  if (answer.type === 'output') return { ...state, given: { output: answer.output, interrupt: question } };
  return {
    ...state,
    cleared: { fingerprint },
    unconfirmed: state.unconfirmed && { ...state.unconfirmed, rerunApproved: true },
    editedInput: answer.input ?? state.editedInput,
    resumed: question.kind === 'input' ? (answer.metadata ?? true) : state.resumed,
  };
}
