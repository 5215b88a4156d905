/**
 * One document per user. Tokens are mostly not in it: each thread's head carries its own, which are
 * summed by a query, so that counting them costs no write.
 */
export interface Budget {
  /** Starts in each of the last seconds. */
  starts: [second: number, count: number][];
  /** Orphaned tokens, which no head carries: those of deleted threads, and of workers that lost their run. */
  detached: { day: number; tokens: number };
  /** What the user's runs have recorded. */
  recorded?: { day: number; bytes: number };
}
