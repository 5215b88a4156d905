type Container = Record<string, unknown>;

/** Puts each local `$ref`'s target in its place, which may make cycles. */
export function dereference(root: Container): unknown {
  const visited = new Set<unknown>();
  const targetOf = (ref: string): unknown =>
    ref
      .split('/')
      .slice(1)
      .map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'))
      .reduce<unknown>((at, key) => (at as Container)[key], root);

  function visit(value: unknown): unknown {
    if (typeof value !== 'object' || value === null || visited.has(value)) return value;
    const container = value as Container;
    const { $ref } = container;
    if (typeof $ref === 'string' && $ref.startsWith('#/')) return visit(targetOf($ref));
    visited.add(value);
    for (const key of Object.keys(container)) container[key] = visit(container[key]);
    return value;
  }
  return visit(root);
}
