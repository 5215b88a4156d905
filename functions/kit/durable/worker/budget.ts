import { RekindleError } from '../../common/errors.js';
import type { Reason } from '../../common/reasons.js';
import { decode, encode } from '../format/codec.js';
import { DAY_MS, dayOf, type Run } from '../format/thread.js';
import type { Change, Version } from '../storage/store.js';
import type { Visit } from './worker.js';

const WINDOW_SECONDS = 60;
const RECOUNT_AFTER_MS = 10_000;
const TRUST_DETACHED_FOR_MS = 60_000;

/**
 * One document per user. Tokens are mostly not in it: each thread's head carries its own, which are
 * summed by a query, so that counting them costs no write.
 */
export interface Budget {
  /** Starts in each of the last seconds. */
  starts: [second: number, count: number][];
  /** Tokens that no head carries: those of deleted threads, and of workers that lost their run. */
  detached: { day: number; tokens: number };
}

export interface BudgetSnapshot {
  budget: Budget;
  version: Version | undefined;
}

/** A user's tokens today, as of `readAt`. */
export interface TokenCount {
  tokens: number;
  readAt: number;
}

export async function readBudget(visit: Visit): Promise<BudgetSnapshot> {
  const stored = await visit.settings.store.readBudget(visit.uid);
  if (!stored) return { budget: { starts: [], detached: { day: 0, tokens: 0 } }, version: undefined };
  return { budget: decode<Budget>(stored.value.payload), version: stored.version };
}

/** Refuses a start that is over a limit. Otherwise gives what to commit with it, so that racing starts are all counted. */
export async function admitStart(
  visit: Visit,
): Promise<{ change?: Change['budget']; count?: TokenCount; detached?: TokenCount }> {
  const { startsPerMinute, tokensPerDay } = visit.settings.limits;
  if (!Number.isFinite(startsPerMinute) && !Number.isFinite(tokensPerDay)) return {};
  const readAt = visit.now;
  const [snapshot, inHeads] = await Promise.all([readBudget(visit), tokensInHeads(visit)]);
  const detached = detachedToday(visit, snapshot.budget);
  checkTokens(visit, inHeads + detached);
  const counts = { count: { tokens: inHeads + detached, readAt }, detached: { tokens: detached, readAt } };
  if (!Number.isFinite(startsPerMinute)) return counts;

  const second = Math.floor(visit.now / 1000);
  const starts = new Map(snapshot.budget.starts.filter(([at]) => at > second - WINDOW_SECONDS));
  if ([...starts.values()].reduce((sum, count) => sum + count, 0) >= startsPerMinute) {
    const message = `The limit of ${startsPerMinute} starts a minute is reached.`;
    throw exhausted('too-many-starts', message, Math.min(...starts.keys()) + WINDOW_SECONDS - second);
  }
  starts.set(second, (starts.get(second) ?? 0) + 1);
  return { ...counts, change: toChange(visit, snapshot, { starts: [...starts] }) };
}

/** The write that keeps `tokens` counted when no head carries them. */
export async function detachTokens(visit: Visit, tokens: number): Promise<Change['budget']> {
  if (tokens === 0 || !Number.isFinite(visit.settings.limits.tokensPerDay)) return undefined;
  const snapshot = await readBudget(visit);
  const detached = { day: dayOf(visit.now), tokens: detachedToday(visit, snapshot.budget) + tokens };
  return toChange(visit, snapshot, { detached });
}

/** Checks a worker's model calls against the user's tokens, reading them again only when that could matter. */
export class TokenMeter {
  #count?: Promise<TokenCount>;
  #spentSinceCount = 0;

  constructor(
    private readonly visit: Visit,
    private readonly run: Run,
    known: TokenCount | undefined,
  ) {
    this.#count = known && Promise.resolve(known);
  }

  spend(tokens: number): void {
    this.#spentSinceCount += tokens;
  }

  /** `uncommitted` is what the worker has spent and no query can see yet. */
  async check(uncommitted: number): Promise<void> {
    const { tokensPerDay } = this.visit.settings.limits;
    if (!Number.isFinite(tokensPerDay)) return;
    let count = await this.#count;
    const isNearLimit = count && this.#spentSinceCount > (tokensPerDay - count.tokens) / 10;
    if (!count || isNearLimit || this.visit.now - count.readAt > RECOUNT_AFTER_MS)
      count = await this.#recount(uncommitted);
    checkTokens(this.visit, count.tokens + this.#spentSinceCount);
  }

  #recount(uncommitted: number): Promise<TokenCount> {
    const { visit } = this;
    const { detached } = this.run;
    const readAt = visit.now;
    const isFresh =
      detached &&
      readAt - detached.readAt < TRUST_DETACHED_FOR_MS &&
      dayOf(detached.readAt) === dayOf(readAt);
    this.#spentSinceCount = uncommitted;
    this.#count = visit.persist(async () => {
      const [inHeads, elsewhere] = await Promise.all([
        tokensInHeads(visit),
        isFresh ? detached.tokens : readBudget(visit).then(({ budget }) => detachedToday(visit, budget)),
      ]);
      return { tokens: inHeads + elsewhere, readAt };
    });
    return this.#count;
  }
}

async function tokensInHeads(visit: Visit): Promise<number> {
  const { store, limits } = visit.settings;
  return Number.isFinite(limits.tokensPerDay) ? store.tokensSpent(visit.uid, dayOf(visit.now)) : 0;
}

function detachedToday(visit: Visit, { detached }: Budget): number {
  return detached.day === dayOf(visit.now) ? detached.tokens : 0;
}

function checkTokens({ settings, now }: Visit, tokens: number): void {
  const { tokensPerDay } = settings.limits;
  if (tokens < tokensPerDay) return;
  const message = `The limit of ${tokensPerDay} tokens a day is reached.`;
  throw exhausted('too-many-tokens', message, Math.ceil((DAY_MS - (now % DAY_MS)) / 1000));
}

function exhausted(reason: Reason, what: string, retryAfterSeconds: number): RekindleError {
  const message = `${what} Try again in ${retryAfterSeconds} s.`;
  return new RekindleError({ status: 'RESOURCE_EXHAUSTED', reason, message, retryAfterSeconds });
}

function toChange(
  visit: Visit,
  { budget, version }: BudgetSnapshot,
  changes: Partial<Budget>,
): Change['budget'] {
  return {
    document: { payload: encode({ ...budget, ...changes }), expiresAt: visit.now + 2 * DAY_MS },
    version,
  };
}
