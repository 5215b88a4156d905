import { Allowance } from '../common/allowance.js';
import { isRecord } from '../common/json.js';
import { readDocument, type SchemaDocument } from './json/document.js';
import type { JsonSchema, Schema } from './schema.js';

type Path = (string | number)[];

/** The schemas that may apply at one path. Kept, as a list of thousands of ids asks about the same one each time. */
interface Place {
  schemas: JsonSchema[];
  types: Set<unknown>;
  hasTuple: boolean;
  below: Map<string | number, Place>;
}

const MAX_LOOKUPS = 50_000;
/** Enough for 256 bits. Making a bigint takes time that grows faster than its length. */
const MAX_DIGITS = 80;
const ALTERNATIVES = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];

/** Whether this is the text of an integer that a number cannot be trusted to hold. */
export function isLongInteger(value: unknown): value is string {
  return typeof value === 'string' && /^-?[1-9]\d{15,}$/.test(value) && !Number.isSafeInteger(Number(value));
}

/** The integer that a text stands for, where `types` asks for a number. */
export function asBigInt(value: unknown, types: () => Set<unknown>): bigint | undefined {
  if (!isLongInteger(value) || value.length > MAX_DIGITS) return undefined;
  const declared = types();
  const isNumeric = !declared.has('string') && (declared.has('integer') || declared.has('number'));
  return isNumeric ? BigInt(value) : undefined;
}

/** The same schema, under which a long integer passes as text where a number is asked for. */
export function allowLongIntegers(schema: Schema): Schema {
  return {
    ...schema,
    async check(value) {
      const typesAt = typeFinder(schema.json());
      const found = new Set<bigint>();
      const exact = mapScalars(value, (each, path) => {
        const long = asBigInt(each, () => typesAt(path));
        if (long !== undefined) found.add(long);
        return long ?? each;
      });
      const numbers = nearestNumbers(found);
      const checked = await schema.check(mapScalars(exact, (each) => numbers.get(each) ?? each));
      return checked.ok ? { ok: true, value } : checked;
    },
  };
}

/** What the validator sees in their place. Integers that differ get numbers that differ, for `uniqueItems`. */
function nearestNumbers(integers: Set<bigint>): Map<unknown, number> {
  const numbers = new Map<unknown, number>();
  let previous = -Number.MAX_VALUE;
  for (const integer of [...integers].sort((a, b) => (a < b ? -1 : 1))) {
    previous = Number(integer) > previous ? Number(integer) : previous + Math.abs(previous) * Number.EPSILON;
    numbers.set(integer, previous);
  }
  return numbers;
}

/** Copies only what changes, as most values hold no long integer. */
export function mapScalars(
  value: unknown,
  map: (value: unknown, path: Path) => unknown,
  path: Path = [],
): unknown {
  if (typeof value !== 'object' || value === null) return map(value, path);
  let result = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    path.push(key);
    const mapped = mapScalars(result[key], map, path);
    path.pop();
    if (mapped === result[key]) continue;
    if (result === value) result = (Array.isArray(value) ? [...value] : { ...value }) as typeof result;
    result[key] = mapped;
  }
  return result;
}

/** Gives the types that any of a schema's alternatives declares for the value at a path. */
export function typeFinder(root: JsonSchema = {}): (path: Path) => Set<unknown> {
  const lookups = new Allowance({ maxEntries: MAX_LOOKUPS });
  let document: SchemaDocument | undefined;
  let top: Place | undefined;

  function placeOf(schemas: unknown[]): Place {
    document ??= readDocument(root, 'The schema', true);
    const all = new Set(schemas.filter(isRecord));
    // A Set's iterator goes on to what is added.
    for (const schema of all) {
      const others = [document.targets.get(schema), ...ALTERNATIVES.flatMap((keyword) => schema[keyword])];
      for (const other of others.filter(isRecord)) all.add(other);
    }
    lookups.spend('The search for long integers', 0, schemas.length + all.size);
    const found = [...all];
    const hasTuple = found.some(({ items, prefixItems }) => prefixItems || Array.isArray(items));
    return { schemas: found, types: new Set(found.flatMap(({ type }) => type)), hasTuple, below: new Map() };
  }

  function step(place: Place, given: string | number): Place {
    const key = typeof given === 'number' && !place.hasTuple ? 0 : given;
    const next = place.below.get(key) ?? placeOf(place.schemas.flatMap((schema) => subschemas(schema, key)));
    place.below.set(key, next);
    return next;
  }

  return (path) => {
    top ??= placeOf([root]);
    return path.reduce(step, top).types;
  };
}

function subschemas(schema: JsonSchema, key: string | number): unknown[] {
  const { properties, patternProperties, additionalProperties, prefixItems, items, additionalItems } = schema;
  if (typeof key === 'number') {
    const [tuple, rest] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
    return [(tuple as unknown[] | undefined)?.[key] ?? rest];
  }
  if (isRecord(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  // A user's pattern is run only under the validator's time limit, so here each counts as matching.
  return [additionalProperties, ...Object.values(patternProperties ?? {})];
}
