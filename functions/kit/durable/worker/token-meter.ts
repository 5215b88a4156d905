import { dayOf } from '../format/ids.js';
import type { Run } from '../format/thread.js';
import { checkTokens, orphanedToday, readBudget, type TokenCount, tokensInHeads } from './budget.js';
import type { Worker } from './worker.js';

const RECOUNT_AFTER_MS = 10_000;
const TRUST_ORPHANED_FOR_MS = 60_000;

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
