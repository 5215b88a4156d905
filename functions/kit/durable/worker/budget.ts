import { RekindleError } from '../../common/errors.js';
import type { Reason } from '../../common/reasons.js';
import type { Budget } from '../format/budget.js';
import { decode, encode } from '../format/codec.js';
import { DAY_MS, dayOf } from '../format/ids.js';
import type { Run } from '../format/thread.js';
import type { Change, Version } from '../storage/store.js';
import type { Worker } from './worker.js';

const WINDOW_SECONDS = 60;
const RECOUNT_AFTER_MS = 10_000;
const TRUST_ORPHANED_FOR_MS = 60_000;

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

/** Refuses a start that is over a limit. Otherwise gives what to commit with it, so that racing starts are all counted. */
export async function admitStart(
  worker: Worker,
): Promise<{ change?: Change['budget']; count?: TokenCount; orphaned?: TokenCount }> {
  const { startsPerMinute, tokensPerDay } = worker.settings.limits;
  if (!Number.isFinite(startsPerMinute) && !Number.isFinite(tokensPerDay)) return {};
  const readAt = worker.now;
  const [snapshot, inHeads] = await Promise.all([readBudget(worker), tokensInHeads(worker)]);
  const orphaned = orphanedToday(worker, snapshot.budget);
  checkTokens(worker, inHeads + orphaned);
  const counts = { count: { tokens: inHeads + orphaned, readAt }, orphaned: { tokens: orphaned, readAt } };
  if (!Number.isFinite(startsPerMinute)) return counts;

  const second = Math.floor(worker.now / 1000);
  const starts = new Map(snapshot.budget.starts.filter(([at]) => at > second - WINDOW_SECONDS));
  if ([...starts.values()].reduce((sum, count) => sum + count, 0) >= startsPerMinute) {
    const message = `The limit of ${startsPerMinute} starts a minute is reached.`;
    throw exhausted('too-many-starts', message, Math.min(...starts.keys()) + WINDOW_SECONDS - second);
  }
  starts.set(second, (starts.get(second) ?? 0) + 1);
  return { ...counts, change: toChange(worker, snapshot, { starts: [...starts] }) };
}

/** The write that keeps `tokens` counted when no head carries them. */
export async function orphanTokens(worker: Worker, tokens: number): Promise<Change['budget']> {
  if (tokens === 0 || !Number.isFinite(worker.settings.limits.tokensPerDay)) return undefined;
  const snapshot = await readBudget(worker);
  const detached = { day: dayOf(worker.now), tokens: orphanedToday(worker, snapshot.budget) + tokens };
  return toChange(worker, snapshot, { detached });
}

/** Checks a worker's model calls against the user's tokens, reading them again only when that could matter. */
export class TokenMeter {
  #count?: Promise<TokenCount>;
  #spentSinceCount = 0;

  constructor(
    private readonly worker: Worker,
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
    const { tokensPerDay } = this.worker.settings.limits;
    if (!Number.isFinite(tokensPerDay)) return;
    let count = await this.#count;
    const isNearLimit = count && this.#spentSinceCount > (tokensPerDay - count.tokens) / 10;
    if (!count || isNearLimit || this.worker.now - count.readAt > RECOUNT_AFTER_MS)
      count = await this.#recount(uncommitted);
    checkTokens(this.worker, count.tokens + this.#spentSinceCount);
  }

  #recount(uncommitted: number): Promise<TokenCount> {
    const { worker } = this;
    const { detached: orphaned } = this.run;
    const readAt = worker.now;
    const isFresh =
      orphaned &&
      readAt - orphaned.readAt < TRUST_ORPHANED_FOR_MS &&
      dayOf(orphaned.readAt) === dayOf(readAt);
    this.#spentSinceCount = uncommitted;
    this.#count = worker.repository.withRetries(async () => {
      const [inHeads, elsewhere] = await Promise.all([
        tokensInHeads(worker),
        isFresh ? orphaned.tokens : readBudget(worker).then(({ budget }) => orphanedToday(worker, budget)),
      ]);
      return { tokens: inHeads + elsewhere, readAt };
    });
    return this.#count;
  }
}

async function tokensInHeads(worker: Worker): Promise<number> {
  const { store, limits } = worker.settings;
  return Number.isFinite(limits.tokensPerDay) ? store.tokensSpent(worker.uid, dayOf(worker.now)) : 0;
}

function orphanedToday(worker: Worker, { detached }: Budget): number {
  return detached.day === dayOf(worker.now) ? detached.tokens : 0;
}

function checkTokens({ settings, now }: Worker, tokens: number): void {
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
  worker: Worker,
  { budget, version }: BudgetSnapshot,
  changes: Partial<Budget>,
): Change['budget'] {
  return {
    document: { payload: encode('budget', { ...budget, ...changes }), expiresAt: worker.now + 2 * DAY_MS },
    version,
  };
}
