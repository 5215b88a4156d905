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
  let isChanged = false;
  const noting = <T>(before: T, after: T): T => {
    isChanged ||= before !== after;
    return after;
  };
  const inner = (item: unknown): unknown => noting(item, renameKeys(item, rename));
  const copy = Array.isArray(value)
    ? value.map(inner)
    : Object.fromEntries(
        Object.entries(value).map(([key, field]) => [noting(key, rename(key)), inner(field)]),
      );
  return isChanged ? copy : value;
}
