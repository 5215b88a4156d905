import type { Json } from '../../common/json.js';
import type { Message } from '../../messages/message.js';
import type { Usage } from '../../messages/usage.js';
import type { RunError, RunStatus } from '../../protocol/index.js';
import type { Asking } from '../replay/open-step.js';
import type { Entry } from './journal.js';

// These shapes are stored: changing one means a new format version and a migration in format.ts.

/** A list whose older items are sealed in numbered segments, so that the head stays small. */
export interface Log<T> {
  sealed: number;
  tail: T[];
  /** The tail's length as JSON. */
  size: number;
}

export interface Caller {
  auth: { uid: string; token?: Record<string, unknown> };
  app?: { appId: string };
}

export interface Lease {
  worker: string;
  /** Rises with every claim, so that a worker that was replaced can commit nothing. */
  fence: number;
  /** How many commits the worker has made, by which it knows whether one that failed went through. */
  commits: number;
  until: number;
  /** The worker has gone, and the next may claim the run at once. */
  released: boolean;
}

export interface OpenInterrupt extends Asking {
  id: string;
  expiresAt: number;
}

/** What a reply needs of any run. */
export interface RunSummary {
  /** Begins with the run's number in its thread, as do the ids of its interrupts. */
  id: string;
  status: RunStatus;
  output?: Json;
  error?: RunError;
  usage: Usage;
  /** Each interrupt that is no longer open: a digest of its answer, or null if it closed without one. */
  answers: Record<string, string | null>;
}

export interface Run extends RunSummary {
  /** As of the user's last call. */
  caller: Caller;
  journal: Log<Entry>;
  /** How much the commits since the last seal have written of the journal's tail, in all. */
  rewritten: number;
  interrupts: OpenInterrupt[];
  lease: Lease;
  /** Takeovers since a step last ended. */
  takeovers: number;
  /** The user's detached tokens when the run began. */
  detached?: { tokens: number; readAt: number };
}

export interface PastRun extends RunSummary {
  messages: Message[];
}

/** Which run a `requestId` started. */
export interface RequestRecord {
  threadId: string;
  runId: string;
  inputDigest: string;
}

/** A hook that is owed a call. */
export interface Notice {
  key: string;
  runId: string;
  /** An interrupt's id, or how the run finished. */
  about: { interrupt: string } | { status: RunStatus; error?: RunError };
  /** Until `dueAt`, only this worker makes the call. */
  worker: string;
  dueAt: number;
  failures: number;
}

export interface Thread {
  id: string;
  flow: string;
  title: string;
  updatedAt: number;
  /** When its segments and aliases expire. */
  keptUntil: number;
  /** Set when the thread's id was made from a `requestId`. */
  request?: RequestRecord;
  /** Tokens of one day, which count towards the user's budget. */
  spent: { day: number; tokens: number };
  /** A run joins it when it is done, or else when the next one begins. */
  past: Log<PastRun>;
  /** Estimated tokens in each of the newest sealed segments of `past`, so that one read fetches all that a chat needs. */
  pastTokens: number[];
  run: Run;
  notices: Notice[];
}

export function emptyLog<T>(): Log<T> {
  return { sealed: 0, tail: [], size: 0 };
}

export function append<T>(log: Log<T>, items: T[]): Log<T> {
  if (items.length === 0) return log;
  return { sealed: log.sealed, tail: [...log.tail, ...items], size: log.size + JSON.stringify(items).length };
}

/** The number at the front of a run's or an interrupt's id; NaN if there is none. */
export function runNumberOf(id: string): number {
  return Number(/^(\d+)-/.exec(id)?.[1]);
}

export const DAY_MS = 86_400_000;

/** Days are UTC. */
export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS);
}
