import type { Json } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import type { InterruptRequest, RecordedAnswer, RecordedOutcome, StepResult } from './results.js';

/** Something that happened to the step at `key`, or, with an empty key, to the run. */
export type NewEntry = { key: string } & (
  | { type: 'input'; input?: Json }
  /** The failed run was taken on again. */
  | { type: 'retried' }
  /** The flow's code came to this step. Only a direct call has `input`; a model's is in its turn. */
  | { type: 'reached'; ref?: string; input?: Json }
  /** Messages for the thread's history that no step produced. */
  | { type: 'noted'; messages: Message[] }
  | { type: 'started'; idempotent: boolean }
  /** The attempt was suspended at a known point, and may run again from its top. */
  | { type: 'parked' }
  | { type: 'asked'; question: InterruptRequest; fingerprint: string }
  | { type: 'answered'; answer: RecordedAnswer }
  /** The result of an attempt that had been given up on. The next worker makes it the call's. */
  | { type: 'late'; outcome: RecordedOutcome }
  | { type: 'ended'; result: StepResult }
);

/** One line of a run's journal. */
export type Entry = NewEntry & { at: number };
