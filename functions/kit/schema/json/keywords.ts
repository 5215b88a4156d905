import { isRecord } from '../../common/json.js';

/** A schema that `readDocument` has accepted. Only the keywords that are read by name are typed. */
export type Subschema = boolean | Keywords;
export type Keywords = Partial<
  Record<'$id' | '$anchor' | '$dynamicAnchor' | '$ref' | '$dynamicRef' | 'pattern' | 'format', string> &
    Record<'minimum' | 'maximum', number> &
    Record<'exclusiveMinimum' | 'exclusiveMaximum' | 'nullable', number | boolean> &
    Record<'allOf' | 'anyOf' | 'oneOf', Subschema[]>
> & { not?: Subschema; if?: Subschema; then?: Subschema; else?: Subschema };

export interface Shape {
  expected: string;
  accepts(value: unknown): boolean;
  /** Whether the value is a subschema or a list of them, or maps names to them. */
  holds?: 'schemas' | 'named schemas';
  /** Whether it names a schema, or refers to one. */
  isAddress?: boolean;
}

const TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']);

const isText = (value: unknown): boolean => typeof value === 'string';
const isFlag = (value: unknown): boolean => typeof value === 'boolean';
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isFilledList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;
export const isSubschema = (value: unknown): value is Subschema => isRecord(value) || isFlag(value);
const isMapOf = (value: unknown, accepts: Shape['accepts']): boolean =>
  isRecord(value) && Object.values(value).every(accepts);

const SHAPES: [keywords: string, Shape][] = [
  ['title description default examples const $schema $comment', { expected: 'JSON', accepts: () => true }],
  ['$id $anchor $dynamicAnchor $ref $dynamicRef', { expected: 'text', accepts: isText, isAddress: true }],
  ['pattern format', { expected: 'text', accepts: isText }],
  ['nullable uniqueItems', { expected: 'true or false', accepts: isFlag }],
  ['minimum maximum', { expected: 'a number', accepts: Number.isFinite }],
  [
    'exclusiveMinimum exclusiveMaximum',
    { expected: 'a number', accepts: (value) => Number.isFinite(value) || isFlag(value) },
  ],
  [
    'multipleOf',
    { expected: 'a number above 0', accepts: (value) => Number.isFinite(value) && Number(value) > 0 },
  ],
  [
    'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
    { expected: 'a whole number from 0', accepts: (value) => Number.isInteger(value) && Number(value) >= 0 },
  ],
  [
    'type',
    {
      expected: `one of ${[...TYPES].join(', ')}, or a list of them`,
      accepts: (value) => TYPES.has(value) || (isFilledList(value) && value.every((type) => TYPES.has(type))),
    },
  ],
  ['enum', { expected: 'a list', accepts: Array.isArray }],
  ['required', { expected: 'a list of property names', accepts: isNames }],
  ['dependentRequired', { expected: 'a map of name lists', accepts: (value) => isMapOf(value, isNames) }],
  [
    'not if then else contains propertyNames additionalItems unevaluatedItems additionalProperties unevaluatedProperties',
    { expected: 'a schema', accepts: isSubschema, holds: 'schemas' },
  ],
  ['items', { expected: 'a schema', accepts: () => true, holds: 'schemas' }],
  [
    'allOf anyOf oneOf',
    { expected: 'a list of schemas, not empty', accepts: isFilledList, holds: 'schemas' },
  ],
  ['prefixItems', { expected: 'a list of schemas', accepts: Array.isArray, holds: 'schemas' }],
  [
    'properties patternProperties dependentSchemas $defs definitions',
    { expected: 'a map of names to schemas', accepts: isRecord, holds: 'named schemas' },
  ],
  [
    'dependencies',
    {
      expected: 'a map of names to schemas or name lists',
      accepts: (value) => isMapOf(value, (entry) => isNames(entry) || isSubschema(entry)),
      holds: 'named schemas',
    },
  ],
];

/** The one table for every walk of a schema: checking it, declaring it to a model, and importing it from OpenAPI. */
export const KEYWORDS = new Map<string, Shape>(
  SHAPES.flatMap(([keywords, shape]) => keywords.split(' ').map((keyword) => [keyword, shape] as const)),
);

/** Constraints of other drafts and validators. Their author expects them to hold. */
const UNENFORCED = new Set(
  `$recursiveRef $data divisibleBy disallow extends regexp range exclusiveRange patternRequired prohibited
  allRequired anyRequired oneRequired deepRequired deepProperties uniqueItemProperties propertyDependencies
  formatMinimum formatMaximum formatExclusiveMinimum formatExclusiveMaximum`.split(/\s+/),
);

const loosely = (keyword: string): string => keyword.toLowerCase().replace(/[\s_-]/g, '');
const SPELLINGS = new Map([...KEYWORDS.keys()].map((keyword) => [loosely(keyword), keyword]));

/** Any other unknown keyword is an annotation, such as `example` or `x-order`, as the standard says. */
export function whyRefused(unknownKeyword: string): string | undefined {
  if (UNENFORCED.has(unknownKeyword)) return 'is not supported, so it would not be enforced';
  const meant = SPELLINGS.get(loosely(unknownKeyword));
  return meant && `is not a keyword: write "${meant}"`;
}
