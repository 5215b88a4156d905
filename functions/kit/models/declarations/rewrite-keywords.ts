import { isRecord } from '../../common/json.js';
import type { JsonSchema } from '../../schema/schema.js';

/** Of no use to a model, or replaced once references are gathered under the root's `$defs`. */
const DROPPED = new Set([
  '$schema',
  '$id',
  '$anchor',
  '$comment',
  '$vocabulary',
  '$defs',
  'definitions',
  '$dynamicAnchor',
  '$dynamicRef',
  '$recursiveAnchor',
  '$recursiveRef',
  'additionalItems',
  'contentSchema',
  'unevaluatedItems',
  'unevaluatedProperties',
]);

/** Respells one node's own keywords where Gemini would refuse or ignore them. Copies only on a change. */
export function rewriteKeywords(node: JsonSchema): JsonSchema {
  if (!needsRewrite(node)) return node;
  const copy = Object.fromEntries(Object.entries(node).filter(([keyword]) => !DROPPED.has(keyword)));
  if ('const' in copy) constToEnum(copy);
  rewriteItems(copy, node.additionalItems);
  rewriteBound(copy, 'exclusiveMinimum', 'minimum');
  rewriteBound(copy, 'exclusiveMaximum', 'maximum');
  if (!Array.isArray(copy.required)) delete copy.required;
  if (missingProperties(copy).length > 0) describeRequired(copy);
  return copy;
}

/** Goes by the keywords that are there: nodes come in so many shapes that asking for absent ones is slow. */
function needsRewrite(node: JsonSchema): boolean {
  for (const keyword in node) if (isUnfit(node, keyword, node[keyword])) return true;
  return false;
}

function isUnfit(node: JsonSchema, keyword: string, value: unknown): boolean {
  switch (keyword) {
    case 'type':
      return hasType(node, 'array') && node.items === undefined && !node.prefixItems;
    case 'items':
      return value !== undefined && !isRecord(value);
    case 'exclusiveMinimum':
    case 'exclusiveMaximum':
      return typeof value === 'boolean';
    case 'required':
      return value !== undefined && (!Array.isArray(value) || missingProperties(node).length > 0);
    default:
      return keyword === 'const' || DROPPED.has(keyword);
  }
}

export function hasType(node: JsonSchema, type: string): boolean {
  return node.type === type || (Array.isArray(node.type) && node.type.includes(type));
}

function constToEnum(node: JsonSchema): void {
  node.enum = [node.const];
  if (typeof node.const !== 'object') node.type ??= typeof node.const;
  delete node.const;
}

function rewriteItems(node: JsonSchema, additionalItems: unknown): void {
  if (Array.isArray(node.items)) {
    node.prefixItems = node.items;
    node.items = additionalItems;
  }
  if (node.items === false) node.maxItems = Array.isArray(node.prefixItems) ? node.prefixItems.length : 0;
  if (isRecord(node.items)) return;
  if (hasType(node, 'array') && !node.prefixItems) node.items = {};
  else delete node.items;
}

/** Draft 4 marks a bound as exclusive with a flag. */
function rewriteBound(node: JsonSchema, exclusive: string, inclusive: string): void {
  if (node[exclusive] === true && inclusive in node) {
    node[exclusive] = node[inclusive];
    delete node[inclusive];
  } else if (typeof node[exclusive] === 'boolean') {
    delete node[exclusive];
  }
}

function missingProperties({ required, properties }: JsonSchema): string[] {
  if (!Array.isArray(required)) return [];
  return isRecord(properties) ? required.filter((name) => !Object.hasOwn(properties, name)) : required;
}

function describeRequired(node: JsonSchema): void {
  const schema =
    isRecord(node.additionalProperties) && !node.patternProperties ? node.additionalProperties : {};
  const added = Object.fromEntries(missingProperties(node).map((name) => [name, schema]));
  node.properties = { ...(node.properties as JsonSchema), ...added };
}
