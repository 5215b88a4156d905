import { type Clock, sleep } from '../../common/clock.js';
import { RekindleError } from '../../common/errors.js';
import { logException } from '../../common/log.js';

const MAX_STORE_FAILURES = 4;

/** One try at the store. Undefined means that it lost a race. */
export type StoreAttempt<T> = (isRepeat: boolean) => Promise<T | undefined>;

/**
 * Repeats `attempt` until it gives a value. A failed commit may have been applied, so every attempt
 * after the first must read again and decide again.
 */
export async function withRetries<T>(clock: Clock, deadline: number, attempt: StoreAttempt<T>): Promise<T> {
  let failures = 0;
  for (let attempts = 0; ; attempts++) {
    try {
      const value = await attempt(attempts > 0);
      if (value !== undefined) return value;
    } catch (error) {
      if (error instanceof RekindleError) throw error;
      if (++failures >= MAX_STORE_FAILURES) throw storeUnavailable(error);
    }
    if (attempts > 2 && clock.now() > deadline)
      throw storeUnavailable(new Error('Too many writers at once.'));
    if (attempts > 0) await sleep(clock, Math.random() * Math.min(10 * 2 ** attempts, 500) + failures * 100);
  }
}

function storeUnavailable(cause: unknown): RekindleError {
  logException('A thread could not be read or written.', cause);
  const message = 'The thread could not be stored just now. Try again.';
  return new RekindleError({ status: 'UNAVAILABLE', reason: 'store-unavailable', message, cause });
}
