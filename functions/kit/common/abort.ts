import { setMaxListeners } from 'node:events';
import { aborted } from './errors.js';

/** The reason for an abort that only tidies up. Without one, each abort makes an error and captures a stack. */
export const ENDED = new DOMException('The work has ended.', 'AbortError');

export interface LinkedAbort {
  readonly signal: AbortSignal;
  abort(reason?: unknown): void;
  /** Stops following the parents. */
  release(): void;
}

/** A signal that follows its parents until released. `AbortSignal.any` leaks on long-lived parents. */
export function linkAbort(...parents: (AbortSignal | undefined)[]): LinkedAbort {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const follow = (event: Event): void => controller.abort((event.target as AbortSignal).reason);
  for (const parent of parents) {
    if (parent?.aborted) controller.abort(parent.reason);
    parent?.addEventListener('abort', follow);
  }
  return {
    signal: controller.signal,
    abort: (reason) => controller.abort(reason),
    release: () => {
      for (const parent of parents) parent?.removeEventListener('abort', follow);
    },
  };
}

/** Rejects as soon as `signal` fires, even if `work` ignores it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(aborted(signal));
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}
