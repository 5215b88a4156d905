import type { JsonSchema } from '../../schema/schema.js';
import type { Dialect } from './dialects.js';
import { PropertyNames } from './property-names.js';
import { translateSchema } from './translate-schema.js';

export const WRAPPER_KEY = 'input';

interface FittedSchema {
  schema: JsonSchema;
  /** Set if the service knows any property by another name. */
  names?: PropertyNames;
}

/** Its schema always describes an object, as every service demands of a tool's arguments. */
export interface Parameters extends FittedSchema {
  /** Whether the tool's own input sits under `WRAPPER_KEY`. */
  wrapped: boolean;
}

const OTHER_SHAPES = ['anyOf', 'oneOf', 'allOf', '$ref', 'enum', 'items', 'prefixItems'];

/** Throws, with the reason, for a schema that cannot be sent. */
export function fitSchema(source: JsonSchema, { propertyNames, rewrite }: Dialect): FittedSchema {
  if (!propertyNames) return { schema: translateSchema(source, rewrite) };
  const names = new PropertyNames(propertyNames);
  const schema = translateSchema(source, (node) => names.rewrite(rewrite?.(node) ?? node));
  return names.areChanged ? { schema, names } : { schema };
}

/** Throws, with the reason, for a schema that cannot be declared. */
export function toParameters(inputSchema: JsonSchema, dialect: Dialect): Parameters {
  const { schema, names } = fitSchema(inputSchema, dialect);
  if (!fitsRoot(schema, dialect)) {
    const { $defs, ...input } = schema;
    const wrapper = { type: 'object', properties: { [WRAPPER_KEY]: input }, required: [WRAPPER_KEY] };
    return { schema: $defs ? { ...wrapper, $defs } : wrapper, names, wrapped: true };
  }
  const complete = schema.type && schema.properties;
  return { schema: complete ? schema : { type: 'object', properties: {}, ...schema }, names, wrapped: false };
}

function fitsRoot(schema: JsonSchema, { refusedAtRoot }: Dialect): boolean {
  const has = (keyword: string): boolean => keyword in schema;
  if (refusedAtRoot.some(has)) return false;
  if (schema.type !== undefined) return schema.type === 'object';
  return has('properties') || !OTHER_SHAPES.some(has);
}
