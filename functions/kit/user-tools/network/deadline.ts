import { ENDED } from '../../common/abort.js';
import type { Policy } from '../options.js';

/** Runs `body` with a signal that fires with `parent` or after `seconds`, and leaves no timer or socket behind. */
export async function withDeadline<T>(
  seconds: number,
  parent: AbortSignal | undefined,
  body: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const follow = (): void => controller.abort(parent?.reason);
  const timer = setTimeout(
    () => controller.abort(new DOMException('Timed out.', 'TimeoutError')),
    seconds * 1000,
  );
  if (parent?.aborted) follow();
  parent?.addEventListener('abort', follow, { once: true });
  try {
    return await body(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener('abort', follow);
    controller.abort(ENDED);
  }
}

const MARGIN_SECONDS = 1;

/**
 * `seconds` limits the request. The tool's own `timeoutSeconds` is a little longer, so that the request's
 * error, which knows whether anything was sent, comes first.
 */
export function timeoutsOf(
  { limits }: Policy,
  document: { timeoutSeconds?: number },
): { seconds: number; timeoutSeconds?: number } {
  if (document.timeoutSeconds === undefined) return { seconds: limits.timeoutSeconds };
  const seconds = Math.min(document.timeoutSeconds, limits.timeoutSeconds);
  return { seconds, timeoutSeconds: seconds + MARGIN_SECONDS };
}
