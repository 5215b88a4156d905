import { type OutputUnit, validate } from '@cfworker/json-schema';
import { describeProblems, MAX_PROBLEMS, type Problem } from '../problems.js';
import type { Checked } from '../schema.js';
import type { SchemaDocument } from './document.js';
import { type PrivateCopy, privateCopy } from './private-copy.js';
import { withinTimeLimit } from './time-limit.js';

/** Errors that only say that something below them failed. */
const SUMMARIES = new Set(
  `$ref allOf if properties patternProperties additionalProperties unevaluatedProperties dependentSchemas
  prefixItems items additionalItems unevaluatedItems`.split(/\s+/),
);

/** Their cost does not follow the sizes of the schema and the value. */
const UNBOUNDED = /"(?:pattern|patternProperties|format|uniqueItems|\$ref)":/;
/** The lengths of a schema and a value as JSON, multiplied. At worst, checking this much takes some 30 ms. */
const MAX_UNGUARDED_COST = 100_000;

const copies = new WeakMap<SchemaDocument, PrivateCopy>();
const lengths = new WeakMap<PrivateCopy, number>();

export async function check(document: SchemaDocument, value: unknown): Promise<Checked> {
  const copy = copies.get(document) ?? privateCopy(document);
  copies.set(document, copy);
  const findErrors = (firstOnly: boolean): OutputUnit[] | undefined => {
    try {
      return validate(value ?? null, copy.root, '2020-12', copy.lookup, firstOnly).errors;
    } catch (error) {
      // The stack ran out, a pattern was too large to compile, or a key is not well-formed text.
      if ([RangeError, SyntaxError, URIError].some((kind) => error instanceof kind)) return undefined;
      throw error;
    }
  };

  const needsGuard = document.untrusted && !isQuick(copy, value);
  const first = needsGuard ? await withinTimeLimit(() => findErrors(true)) : findErrors(true);
  if (!first) return { ok: false, problems: 'the value is too costly to check against this schema' };
  if (first.length === 0) return { ok: true, value };
  const errors = (await withinTimeLimit(() => findErrors(false))) ?? first;
  const causes = errors.filter(({ keyword }) => !SUMMARIES.has(keyword));
  return { ok: false, problems: describeProblems(causes.slice(0, MAX_PROBLEMS).map(toProblem)) };
}

/** The time limit starts a thread, which costs far more than checking a usual call's arguments. */
function isQuick(copy: PrivateCopy, value: unknown): boolean {
  if (!lengths.has(copy)) {
    const json = JSON.stringify(copy.root);
    lengths.set(copy, UNBOUNDED.test(json) ? Infinity : json.length);
  }
  const length = lengths.get(copy) as number;
  return length <= MAX_UNGUARDED_COST && length * JSON.stringify(value ?? null).length <= MAX_UNGUARDED_COST;
}

function toProblem({ instanceLocation, keyword, error }: OutputUnit): Problem {
  const path = instanceLocation
    .split('/')
    .slice(1)
    .map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'))
    .map((key) => (/^(?:0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key));
  if (keyword === 'required')
    return { path: [...path, error.slice(error.indexOf('"') + 1, -2)], message: 'is required' };
  if (keyword === 'false') return { path, message: 'is not allowed' };
  // The validator words this one as if it were `minProperties`.
  if (keyword === 'maxProperties')
    return { path, message: error.replace('not have at least', 'not have at most').slice(0, -1) };
  return { path, message: error.replace(/\.$/, '') };
}
