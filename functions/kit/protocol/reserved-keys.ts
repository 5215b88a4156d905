// The callable protocol reserves the key "@type", so keys matching `^@+type$` travel with one more `@`.
// The client bundles this file: it imports nothing.

export function escapeKeys(value: unknown): unknown {
  return renameKeys(value, (key) => (/^@+type$/.test(key) ? `@${key}` : key));
}

export function unescapeKeys(value: unknown): unknown {
  return renameKeys(value, (key) => (/^@@+type$/.test(key) ? key.slice(1) : key));
}

/** Copies only what changes, as a request is renamed before its size is checked. */
function renameKeys(value: unknown, rename: (key: string) => string): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  const fields = value as Record<string | number, unknown>;
  let changed: Map<string | number, unknown> | undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const field = renameKeys(fields[key], rename);
    if (Object.is(field, fields[key]) && (typeof key === 'number' || rename(key) === key)) continue;
    changed ??= new Map();
    changed.set(key, field);
  }
  if (!changed) return value;
  return Array.isArray(value)
    ? value.map((item, index) => changed.get(index) ?? item)
    : Object.fromEntries(
        Object.entries(value).map(([key, field]) => [rename(key), changed.get(key) ?? field]),
      );
}
