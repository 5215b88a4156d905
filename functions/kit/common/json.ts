export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Leaves out fields set to `undefined`, so that spreading the result hides nothing beneath it. */
export function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as T;
}

/** A deep copy that equals what storing and reading `value` would give. */
export function copyAsJson<T>(value: T): T {
  return value === undefined ? value : JSON.parse(JSON.stringify(value));
}

/** Whether storing `value` as JSON would lose nothing but fields that are `undefined`. */
export function isPlainJson(value: unknown, depth = 128): value is Json | undefined {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null)
    return value === null || /^(string|boolean|undefined)$/.test(typeof value);
  if (depth === 0) return false;
  if (Array.isArray(value)) return value.every((item) => item !== undefined && isPlainJson(item, depth - 1));
  const prototype = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === null;
  return isPlain && Object.values(value).every((field) => isPlainJson(field, depth - 1));
}
