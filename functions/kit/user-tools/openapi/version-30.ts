import { asFlag, type Node } from './node.js';

/** Rewrites what OpenAPI 3.0 and Swagger 2 say in their own way, as JSON Schema says it. */
export function fromVersion30(original: Node, schema: Node): Node {
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (!asFlag(original[flag]) || !(bound in schema)) continue;
    schema[flag] = schema[bound];
    delete schema[bound];
  }
  // Real documents' alternatives overlap, as they leave the choice to a discriminator. The server has the last word.
  if (schema.oneOf && !schema.anyOf) {
    schema.anyOf = schema.oneOf;
    delete schema.oneOf;
  }
  // YAML reads an unquoted 1 or true as a number or a boolean.
  if (schema.type === 'string' && Array.isArray(schema.enum)) {
    schema.enum = schema.enum.map((value) => (typeof value === 'object' ? value : String(value)));
  }
  if (!asFlag(original.nullable ?? original['x-nullable'])) return schema;
  if (typeof schema.type !== 'string') return { anyOf: [schema, { type: 'null' }] };
  const values = Array.isArray(schema.enum) && { enum: [...new Set([...schema.enum, null])] };
  return { ...schema, type: [schema.type, 'null'], ...values };
}
