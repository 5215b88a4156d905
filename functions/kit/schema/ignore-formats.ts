import { isRecord } from '../common/json.js';
import { KEYWORDS } from './json/keywords.js';
import { type JsonSchema, type Schema, toSchema } from './schema.js';

/** The same end user's schema, in which `format` only describes: servers read `time` or `uri` in their own ways. */
export function ignoreFormats(schema: Schema): Schema {
  let checker: Schema | undefined;
  return {
    ...schema,
    check(value) {
      const json = (): JsonSchema => withoutFormats(schema.json()) as JsonSchema;
      checker ??= toSchema(undefined, json(), 'The schema', { untrusted: true }) as Schema;
      return checker.check(value);
    },
  };
}

function withoutFormats(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withoutFormats);
  if (!isRecord(schema)) return schema;
  const { format: _format, ...rest } = schema;
  for (const [keyword, value] of Object.entries(rest)) {
    const holds = KEYWORDS.get(keyword)?.holds;
    if (holds === 'schemas') rest[keyword] = withoutFormats(value);
    else if (holds) {
      const named = Object.entries(value as object).map(([name, each]) => [name, withoutFormats(each)]);
      rest[keyword] = Object.fromEntries(named);
    }
  }
  return rest;
}
