import type { Json } from '../../common/json.js';
import type { CallState, Question } from '../../steps/call.js';
import type { Outcome } from '../../steps/outcome.js';
import type { Entry, RecordedAnswer, StepResult } from '../format/journal.js';
import { bodyOf, outerStepOf } from '../format/step-key.js';

/** All that a journal says of one model call, tool call or `ai.run`. */
export interface StepRecord {
  state: CallState;
  asked?: { question: Question; fingerprint: string; answered: boolean };
  parked?: boolean;
  late?: Outcome;
  result?: StepResult;
}

/** The steps of one piece of code: all that it came to, and those that ended, in that order. */
export interface BodyRecord {
  reached: Set<string>;
  ended: Set<string>;
}

/** A run's journal, folded into where each step stands. */
export class Records {
  readonly entries: Entry[] = [];
  input?: Json;
  readonly #steps = new Map<string, StepRecord>();
  readonly #bodies = new Map<string, BodyRecord>();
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

  body(key: string): BodyRecord {
    const body = this.#bodies.get(key) ?? { reached: new Set(), ended: new Set() };
    this.#bodies.set(key, body);
    return body;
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
    this.body(bodyOf(key)).reached.add(key);
    if (bodyOf(key) !== '' || this.#outerSteps.has(outerStepOf(key))) return;
    this.#outerSteps.add(outerStepOf(key));
    this.#lastFailures = [];
  }

  #end(key: string, result: StepResult): void {
    (this.#steps.get(key) as StepRecord).result = result;
    this.body(bodyOf(key)).ended.add(key);
    const isThrownAtFlow = result.error ?? (result.outcome?.thrown && outerStepOf(key) === key);
    if (isThrownAtFlow && bodyOf(key) === '') this.#lastFailures.push(key);
  }

  /** A call that threw is left as started without a result, so it reruns only as such a call may. */
  #reopenFailures(): void {
    for (const key of this.#lastFailures.splice(0)) {
      Object.assign(this.#steps.get(key) as StepRecord, { result: undefined, late: undefined });
      this.body('').ended.delete(key);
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
      record.state = { ...state, started: true, inDoubt: { idempotent: entry.idempotent } };
      record.parked = false;
      return;
    case 'parked':
      record.state = { ...state, inDoubt: undefined };
      record.parked = true;
      return;
    case 'asked': {
      const { question } = entry;
      // Answering a question for input must not approve a tool that has changed since it was cleared.
      const fingerprint = question.kind === 'input' && asked ? asked.fingerprint : entry.fingerprint;
      const inDoubt = question.fromTool ? undefined : state.inDoubt;
      record.asked = { question, fingerprint, answered: false };
      record.state = { ...state, inDoubt, editedInput: question.editedInput, given: undefined };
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
  if (answer.type === 'output') return { ...state, given: { output: answer.output, question } };
  return {
    ...state,
    cleared: { fingerprint },
    inDoubt: state.inDoubt && { ...state.inDoubt, rerunApproved: true },
    editedInput: answer.input ?? state.editedInput,
    resumed: question.kind === 'input' ? (answer.metadata ?? true) : state.resumed,
  };
}
