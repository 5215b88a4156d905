import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import { linkAbort } from '../../common/abort.js';
import { systemClock } from '../../common/clock.js';
import { aborted, RekindleError } from '../../common/errors.js';

/** When Gemini itself ends a request. No other service is known to allow more. */
const LONGEST_SECONDS = { whole: 600, streamed: 1200 };

export interface TimeLimit {
  model: string;
  /** 0 is no limit. */
  timeoutSeconds?: number;
  stream: boolean;
  abortSignal: AbortSignal;
}

/** Runs one request to a model's service. Its signal fires on an abort, at the time limit, and after a failure. */
export async function withTimeLimit<T>(
  { model, stream, abortSignal, timeoutSeconds = LONGEST_SECONDS[stream ? 'streamed' : 'whole'] }: TimeLimit,
  request: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  if (abortSignal.aborted) throw aborted(abortSignal);
  const { signal, abort, release } = linkAbort(abortSignal);
  const stopTimer = timeoutSeconds ? systemClock.after(timeoutSeconds * 1000, abort) : undefined;
  try {
    return await withoutFetchTimeouts(() => request(signal));
  } catch (error) {
    if (abortSignal.aborted) throw aborted(abortSignal);
    if (signal.aborted) throw modelTimeout(model, `within ${timeoutSeconds} seconds`);
    // Leaving a stream early does not close its request.
    abort();
    throw error;
  } finally {
    stopTimer?.();
    release();
  }
}

export function modelTimeout(model: string, limit: string): RekindleError {
  const message = `The model "${model}" did not finish ${limit}.`;
  return new RekindleError({ status: 'DEADLINE_EXCEEDED', reason: 'model-timeout', message });
}

let inModelRequest: AsyncLocalStorage<true> | undefined;

/**
 * Node's `fetch` gives up after 300 s of silence, and a model may think for longer. The services' SDKs
 * take no `dispatcher`, so the limit is lifted as each request is made, and for no other request of the
 * process. This can go once they take one.
 */
function withoutFetchTimeouts<T>(request: () => T): T {
  if (!inModelRequest) {
    inModelRequest = new AsyncLocalStorage();
    subscribe('undici:request:create', (event) => {
      if (!inModelRequest?.getStore()) return;
      Object.assign((event as { request: object }).request, { headersTimeout: 0, bodyTimeout: 0 });
    });
  }
  return inModelRequest.run(true, request);
}
