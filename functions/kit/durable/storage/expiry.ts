import type { Thread } from '../format/thread.js';
import { runsOf } from '../state/thread.js';
import { heldUntil } from '../state/waits.js';

/** When a thread that is stored at `now` expires, and when its segments and aliases do. */
export function expiryOf(
  thread: Thread,
  now: number,
  ttlMs: number,
): { expiresAt: number; keptUntil: number } {
  const held = heldUntil(thread, now);
  const expiresAt = held + ttlMs;
  // TTL does not cascade. What belongs to the thread is kept a little longer than it, so that this is seldom renewed.
  const renewed = expiresAt + Math.ceil(ttlMs / 10);
  if (expiresAt > thread.keptUntil) return { expiresAt, keptUntil: renewed };
  // After a long wait it would outlive the thread by far. It is brought forward once no worker could be about to wait again.
  const isAtRest = held === now && runsOf(thread).every(({ status }) => status !== 'running');
  return {
    expiresAt,
    keptUntil: isAtRest && thread.keptUntil > renewed + ttlMs ? renewed : thread.keptUntil,
  };
}
