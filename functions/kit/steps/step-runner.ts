import type { Turn } from '../durable/format/results.js';
import type { Message } from '../messages/message.js';
import type { Usage } from '../messages/usage.js';
import type { Call, CallResult } from './call.js';

/** Where a run's streamed text goes. */
export interface TextListener {
  send(text: string): void;
  /** Takes back all that was sent. */
  reset(): void;
}

/** What the runner lends to a model call that really happens. */
export interface ModelSlot {
  readonly abortSignal?: AbortSignal;
  /** Set when no later worker would make the call again, so it must end within `timeLeft`. */
  readonly isLastTry?: boolean;
  /** No retry waits past this many milliseconds. */
  timeLeft(): number;
  wait(ms: number, signal: AbortSignal): Promise<void>;
  /** Counts tokens, also those of an answer that is then refused. */
  spend(usage: Usage): void;
}

export interface GroupName {
  kind: 'generate' | 'prompt' | 'chat';
  name: string;
}

/** The steps of one `generate`, prompt call or `chat.send`. */
export interface Group {
  model(request: (slot: ModelSlot) => Promise<Turn>): Promise<Turn>;
  call(call: Call): Promise<SettledCall>;
  /** Adds messages that no step produces to the thread's history. */
  note(messages: Message[]): void;
  /** A listener for the next model call's text, if a client is streaming. */
  listen(): TextListener | undefined;
  /** Every `ref` used so far in the run. */
  readonly refs: Set<string>;
}

/** `replayed` if the result came from the journal, and nothing ran. */
export type SettledCall = CallResult & { replayed?: boolean };

/** The thread's history as it stood when the run began. */
export interface ThreadHistory {
  /** The part that has been read so far: whole exchanges, up to the newest. */
  readonly loaded: Message[];
  /** Reads older exchanges until there are enough to fill `tokens`. */
  load(tokens: number): Promise<void>;
}

/** The port that steps are handed to. In memory they just run; inside `onCallFlow` they are recorded and replayed. */
export interface StepRunner {
  readonly durable: boolean;
  group<T>(name: GroupName, body: (group: Group) => Promise<T>): Promise<T>;
  call(call: Call): Promise<SettledCall>;
  /** Keeps the run from stopping while `work`, a read that is repeated on every replay, is under way. */
  track<T>(work: Promise<T>): Promise<T>;
  /** The history for the run's one unnamed chat. */
  claimThread(): ThreadHistory | undefined;
}
