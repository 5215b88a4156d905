import type { Log } from '../format/thread.js';

export function emptyLog<T>(): Log<T> {
  return { sealed: 0, tail: [], size: 0 };
}

export function append<T>(log: Log<T>, items: T[]): Log<T> {
  if (items.length === 0) return log;
  return { sealed: log.sealed, tail: [...log.tail, ...items], size: log.size + JSON.stringify(items).length };
}
