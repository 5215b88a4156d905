import { isRecord } from '../../common/json.js';
import type { JsonSchema } from '../../schema/schema.js';
import type { Dialect } from './dialects.js';
import { fitSchema } from './parameters.js';
import { hasType } from './rewrite-keywords.js';

/** What strict mode takes on every model that has it, well inside its limits on size. */
const STRICT_KEYWORDS =
  /^(type|title|description|enum|anyOf|items|properties|required|additionalProperties)$/;
const STRICT_DEPTH = 5;
const STRICT_LENGTH = 5000;

export interface OutputSchema {
  schema: JsonSchema;
  /** Whether it keeps the rules of OpenAI's strict mode. */
  strict: boolean;
}

/** Nothing for a schema that could fail the request. The loop checks the answer in any case. */
export function toOutputSchema(source: JsonSchema, dialect: Dialect): OutputSchema | undefined {
  try {
    const { schema, names } = fitSchema(source, dialect);
    // An answer is streamed to people as it is, so it cannot be mapped or wrapped as arguments are.
    if (names || dialect.refusedAtRoot.some((keyword) => keyword in schema)) return undefined;
    const strict =
      !!dialect.strictOutput && JSON.stringify(schema).length <= STRICT_LENGTH && canBeStrict(schema);
    return { schema: strict ? closed(schema) : schema, strict };
  } catch {
    return undefined;
  }
}

/** Strict mode has no optional or unlisted properties, and no value of any type. */
function canBeStrict(node: JsonSchema, depth = 0): boolean {
  if (depth > STRICT_DEPTH || !(node.type || node.anyOf)) return false;
  if (!Object.keys(node).every((keyword) => STRICT_KEYWORDS.test(keyword))) return false;
  const properties = isRecord(node.properties) ? node.properties : {};
  if (hasType(node, 'object')) {
    const required = (node.required ?? []) as string[];
    const names = Object.keys(properties);
    if (node.additionalProperties || node.anyOf || names.length === 0) return false;
    if (!names.every((name) => required.includes(name))) return false;
  }
  const children = [Object.values(properties), node.items ?? [], node.anyOf ?? []].flat() as JsonSchema[];
  return children.every((child) => canBeStrict(child, depth + 1));
}

function closed(node: JsonSchema): JsonSchema {
  const copy = { ...node };
  if (isRecord(node.items)) copy.items = closed(node.items);
  if (Array.isArray(node.anyOf)) copy.anyOf = node.anyOf.map(closed);
  if (isRecord(node.properties)) {
    const entries = Object.entries(node.properties).map(([name, child]) => [
      name,
      closed(child as JsonSchema),
    ]);
    Object.assign(copy, { properties: Object.fromEntries(entries), additionalProperties: false });
  }
  return copy;
}
