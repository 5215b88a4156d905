import { RekindleError } from '../../common/errors.js';
import type { Reason } from '../../common/reasons.js';
import type { Budget } from '../format/budget.js';
import { decode, encode } from '../format/codec.js';
import { DAY_MS, dayOf } from '../format/ids.js';
import type { Change, Version } from '../storage/store.js';
import type { Worker } from './worker.js';

const WINDOW_SECONDS = 60;
/** Bytes are counted in steps of this, or with a start, so that an ordinary run costs no read or write for them. */
const BYTES_WORTH_COUNTING = 128 * 1024;

export interface BudgetSnapshot {
  budget: Budget;
  version: Version | undefined;
}

/** A user's tokens today, as of `readAt`. */
export interface TokenCount {
  tokens: number;
  readAt: number;
}

export async function readBudget(worker: Worker): Promise<BudgetSnapshot> {
  const stored = await worker.settings.store.readBudget(worker.uid);
  if (!stored) return { budget: { starts: [], detached: { day: 0, tokens: 0 } }, version: undefined };
  return { budget: decode('budget', stored.value.payload), version: stored.version };
}

/**
 * Refuses a start that is over a limit. Otherwise gives what to commit with it, so that racing starts are all counted.
 * That write counts the input's `bytes` too.
 */
export async function admitStart(
  worker: Worker,
  bytes = 0,
): Promise<{ change?: Change['budget']; count?: TokenCount; orphaned?: TokenCount }> {
  const { startsPerMinute, tokensPerDay } = worker.settings.limits;
  if (!Number.isFinite(startsPerMinute) && !Number.isFinite(tokensPerDay))
    return admitBytes(worker, bytes).then(() => ({}));
  const readAt = worker.now;
  const [snapshot, inHeads] = await Promise.all([readBudget(worker), tokensInHeads(worker)]);
  const orphaned = orphanedToday(worker, snapshot.budget);
  checkTokens(worker, inHeads + orphaned);
  checkBytes(worker, snapshot.budget, bytes);
  const counts = { count: { tokens: inHeads + orphaned, readAt }, orphaned: { tokens: orphaned, readAt } };
  if (!Number.isFinite(startsPerMinute)) return counts;

  const second = Math.floor(worker.now / 1000);
  const starts = new Map(snapshot.budget.starts.filter(([at]) => at > second - WINDOW_SECONDS));
  if ([...starts.values()].reduce((sum, count) => sum + count, 0) >= startsPerMinute) {
    const message = `The limit of ${startsPerMinute} starts a minute is reached.`;
    throw exhausted('too-many-starts', message, Math.min(...starts.keys()) + WINDOW_SECONDS - second);
  }
  starts.set(second, (starts.get(second) ?? 0) + 1);
  return {
    ...counts,
    change: toChange(worker, snapshot, {
      starts: [...starts],
      recorded: recordedWith(worker, snapshot.budget, bytes),
    }),
  };
}

/** Refuses `bytes` that the user sends, if they are worth a read and take the user past the day's limit. */
export async function admitBytes(worker: Worker, bytes: number): Promise<void> {
  if (isWorthCounting(worker, bytes)) checkBytes(worker, (await readBudget(worker)).budget, bytes);
}

/** The write that counts `bytes`, if they are worth one. It refuses nothing: the result of an effect must be stored. */
export async function chargeBytes(worker: Worker, bytes: number): Promise<Change['budget']> {
  if (!isWorthCounting(worker, bytes)) return undefined;
  const snapshot = await readBudget(worker);
  return toChange(worker, snapshot, { recorded: recordedWith(worker, snapshot.budget, bytes) });
}

/** The write that keeps `tokens` counted when no head carries them. */
export async function orphanTokens(worker: Worker, tokens: number): Promise<Change['budget']> {
  if (tokens === 0 || !Number.isFinite(worker.settings.limits.tokensPerDay)) return undefined;
  const snapshot = await readBudget(worker);
  const detached = { day: dayOf(worker.now), tokens: orphanedToday(worker, snapshot.budget) + tokens };
  return toChange(worker, snapshot, { detached });
}

export async function tokensInHeads(worker: Worker): Promise<number> {
  const { store, limits } = worker.settings;
  return Number.isFinite(limits.tokensPerDay) ? store.tokensSpent(worker.uid, dayOf(worker.now)) : 0;
}

export function orphanedToday(worker: Worker, { detached }: Budget): number {
  return detached.day === dayOf(worker.now) ? detached.tokens : 0;
}

export function checkTokens({ settings, now }: Worker, tokens: number): void {
  const { tokensPerDay } = settings.limits;
  if (tokens < tokensPerDay) return;
  const message = `The limit of ${tokensPerDay} tokens a day is reached.`;
  throw exhausted('too-many-tokens', message, secondsToMidnight(now));
}

function isWorthCounting({ settings }: Worker, bytes: number): boolean {
  return bytes >= BYTES_WORTH_COUNTING && Number.isFinite(settings.limits.bytesPerDay);
}

function recordedWith({ now }: Worker, { recorded }: Budget, bytes: number): { day: number; bytes: number } {
  const day = dayOf(now);
  return { day, bytes: bytes + (recorded?.day === day ? recorded.bytes : 0) };
}

function checkBytes(worker: Worker, budget: Budget, bytes: number): void {
  const { bytesPerDay } = worker.settings.limits;
  if (recordedWith(worker, budget, bytes).bytes <= bytesPerDay) return;
  const message = `The limit of ${bytesPerDay} stored bytes a day is reached.`;
  throw exhausted('too-many-bytes', message, secondsToMidnight(worker.now));
}

function secondsToMidnight(now: number): number {
  return Math.ceil((DAY_MS - (now % DAY_MS)) / 1000);
}

function exhausted(reason: Reason, what: string, retryAfterSeconds: number): RekindleError {
  const message = `${what} Try again in ${retryAfterSeconds} s.`;
  return new RekindleError({ status: 'RESOURCE_EXHAUSTED', reason, message, retryAfterSeconds });
}

function toChange(
  worker: Worker,
  { budget, version }: BudgetSnapshot,
  changes: Partial<Budget>,
): Change['budget'] {
  return {
    document: { payload: encode('budget', { ...budget, ...changes }), expiresAt: worker.now + 2 * DAY_MS },
    version,
  };
}
