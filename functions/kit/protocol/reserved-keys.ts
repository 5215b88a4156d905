// The callable protocol reserves the key "@type", so keys matching `^@+type$` travel with one more `@`.
// The client bundles this file: it imports nothing.

export function escapeKeys(value: unknown): unknown {
  return renameKeys(value, (key) => (/^@+type$/.test(key) ? `@${key}` : key));
}

export function unescapeKeys(value: unknown): unknown {
  return renameKeys(value, (key) => (/^@@+type$/.test(key) ? key.slice(1) : key));
}

function renameKeys(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, rename));
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [rename(key), renameKeys(field, rename)]),
  );
}
