import { Allowance } from '../common/allowance.js';
import { invalidArgument } from '../common/errors.js';
import { isRecord } from '../common/json.js';
import { readDocument, type SchemaDocument } from '../schema/json/document.js';
import { describePath } from '../schema/problems.js';
import type { JsonSchema, Schema } from '../schema/schema.js';
import type { Tool } from '../tools/tool.js';
import { isLongInteger } from './exact-json.js';

type Path = (string | number)[];

const MAX_LOOKUPS = 1_000_000;
/** Enough for 256 bits. Making a bigint takes time that grows faster than its length. */
const MAX_DIGITS = 80;
const ALTERNATIVES = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];

/** Lets a long integer pass as text where the tool's schemas ask for a number. What they declare stays the same. */
export function acceptLongIntegers<T extends Tool>(tool: T): T {
  const { input, output } = tool.definition;
  Object.assign(tool.definition, { input: input && lenient(input), output: output && lenient(output) });
  return tool;
}

/**
 * The arguments as they are to be sent, for `stringifyExact`: a long integer is a bigint where the schema asks for
 * a number. Throws `bad-argument` for one that came as a number, since its last digits are lost by now.
 */
export function exactArguments(input: unknown, schema: JsonSchema | undefined): unknown {
  const typesAt = typeFinder(schema);
  return mapScalars(input, (value, path) => {
    if (!mayBeRounded(value, () => typesAt(path))) return asBigInt(value, () => typesAt(path)) ?? value;
    throw invalidArgument(
      'bad-argument',
      `"${describePath(path)}" is too long for a number, and may have been rounded. Give all its digits as text, in quotes.`,
    );
  });
}

function mayBeRounded(value: unknown, types: () => Set<unknown>): boolean {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
  // From here up it is written with an exponent, as a measurement such as 6.02e23 is meant to be.
  if (Math.abs(value) < 1e21) return true;
  const declared = types();
  return !declared.has('number') && (declared.has('integer') || Number(value.toPrecision(15)) !== value);
}

function asBigInt(value: unknown, types: () => Set<unknown>): bigint | undefined {
  if (!isLongInteger(value) || value.length > MAX_DIGITS) return undefined;
  const declared = types();
  const isNumeric = !declared.has('string') && (declared.has('integer') || declared.has('number'));
  return isNumeric ? BigInt(value) : undefined;
}

function lenient(schema: Schema): Schema {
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
function mapScalars(value: unknown, map: (value: unknown, path: Path) => unknown, path: Path = []): unknown {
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
function typeFinder(root: JsonSchema = {}): (path: Path) => Set<unknown> {
  const lookups = new Allowance({ maxEntries: MAX_LOOKUPS });
  let document: SchemaDocument | undefined;

  function withAlternatives(schemas: unknown[]): JsonSchema[] {
    document ??= readDocument(root, 'The schema', true);
    const all = new Set(schemas.filter(isRecord));
    // A Set's iterator goes on to what is added.
    for (const schema of all) {
      const others = [document.targets.get(schema), ...ALTERNATIVES.flatMap((keyword) => schema[keyword])];
      lookups.spend('The search for long integers', 0, others.length / ALTERNATIVES.length);
      for (const other of others.filter(isRecord)) all.add(other);
    }
    return [...all];
  }

  return (path) => {
    let schemas = withAlternatives([root]);
    for (const key of path) schemas = withAlternatives(schemas.flatMap((schema) => subschemas(schema, key)));
    return new Set(schemas.flatMap(({ type }) => type));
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
