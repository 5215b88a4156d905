import type { Json } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import type { Question } from '../../steps/call.js';
import type { Outcome } from '../../steps/outcome.js';
import type { RecordedError } from '../../steps/recorded-error.js';
import type { SettledCall, Turn } from '../../steps/step-runner.js';

export type RecordedAnswer =
  | { type: 'approve'; input?: Json; metadata?: Json }
  | { type: 'deny'; reason?: string }
  | { type: 'output'; output: Json };

export type ModelResult = { turn: Turn; error?: undefined } | { error: RecordedError; turn?: undefined };
export type StepResult = Partial<ModelResult> & Partial<SettledCall>;

/** Something that happened to the step at `key`, or, with an empty key, to the run. */
export type Event = { key: string } & (
  | { type: 'input'; input?: Json }
  /** The failed run was taken on again. */
  | { type: 'retried' }
  /** The flow's code came to this step. Only a direct call has `input`; a model's is in its turn. */
  | { type: 'reached'; ref?: string; input?: Json }
  /** Messages for the thread's history that no step produced. */
  | { type: 'noted'; messages: Message[] }
  | { type: 'started'; idempotent: boolean }
  /** The attempt stopped at a known point, and may run again from its top. */
  | { type: 'parked' }
  | { type: 'asked'; question: Question; fingerprint: string }
  | { type: 'answered'; answer: RecordedAnswer }
  /** The result of an attempt that had been given up on. The next worker makes it the call's. */
  | { type: 'late'; outcome: Outcome }
  | { type: 'ended'; result: StepResult }
);

/** One line of a run's journal. Entries are stored: their shapes are part of the storage format. */
export type Entry = Event & { at: number };
