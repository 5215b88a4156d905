import { isRecord } from '../../common/json.js';
import type { Api } from './api.js';
import { asFlag, asList, type Node } from './node.js';

type Names = ReadonlySet<string>;

/**
 * Gives the properties of a schema that the server sets, which have no place in a request, together with
 * `inherited`. One part of an `allOf` may mark a property that another part requires.
 */
export function readOnlyFinder(api: Api): (schema: unknown, inherited: Names) => Names {
  const known = new Map<unknown, string[]>();

  /** The schema, and all that holds whenever it does. */
  function partsOf(schema: unknown): Node[] {
    const parts = new Set([schema]);
    const refs = new Set<string>();
    // A Set's iterator goes on to what is added.
    for (const part of parts) {
      const { $ref, allOf } = api.read(part);
      if (typeof $ref === 'string' && !refs.has($ref)) {
        refs.add($ref);
        parts.add(api.target($ref));
      }
      for (const each of asList(allOf)) parts.add(each);
    }
    return [...parts].filter(isRecord);
  }

  function isReadOnly(property: unknown): boolean {
    // A property's own `readOnly` overrides that of what it refers to.
    const marked = asFlag(api.read(property).readOnly);
    return marked ?? partsOf(property).some(({ readOnly }) => asFlag(readOnly));
  }

  function namesOf(schema: unknown): string[] {
    return partsOf(schema).flatMap((part) => {
      const names =
        known.get(part) ??
        Object.entries(api.read(part.properties)).flatMap(([name, each]) => (isReadOnly(each) ? name : []));
      known.set(part, names);
      return names;
    });
  }

  return (schema, inherited) => new Set(api.readList([...inherited, ...namesOf(schema)]));
}
