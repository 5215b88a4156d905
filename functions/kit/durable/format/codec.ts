import { failedPrecondition } from '../../common/errors.js';

/** The version of everything in thread.ts, flows/entry.ts and budget.ts. Every payload carries it. */
export const FORMAT = 1;

export function encode(data: unknown): string {
  return JSON.stringify({ format: FORMAT, data });
}

/** Payloads of earlier formats are migrated here. */
export function decode<T>(payload: string): T {
  const { format, data } = JSON.parse(payload) as { format: number; data: T };
  if (format === FORMAT) return data;
  const message = `This was stored in format ${format}, and this version of Rekindle reads format ${FORMAT}. Upgrade it.`;
  throw failedPrecondition('newer-format', message);
}
