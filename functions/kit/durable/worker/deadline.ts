import type { TimeLimits } from '../replay/run-host.js';
import type { Settings } from '../settings.js';

/** The time of a worker that begins now, in a function that is stopped after `timeoutSeconds`. */
export function timeLimits(
  { clock, timeoutSeconds: callable, tasks, startUpMs = 0 }: Settings,
  timeoutSeconds: number,
): TimeLimits {
  const allowedMs = workingTimeMs(timeoutSeconds);
  const longestAllowedMs = workingTimeMs(Math.max(callable, tasks?.timeoutSeconds ?? 0));
  // A request that had waited longer than its timeout would not have been delivered.
  const waitedMs = startUpMs < timeoutSeconds * 1000 ? startUpMs : 0;
  return { deadline: clock.now() + allowedMs - waitedMs, allowedMs, longestAllowedMs };
}

/** The rest is kept for the last commit and the reply. */
function workingTimeMs(timeoutSeconds: number): number {
  const timeoutMs = timeoutSeconds * 1000;
  return timeoutMs - Math.min(5000, Math.max(timeoutMs / 5, 1000), timeoutMs / 2);
}
