import { isRecord } from '../../common/json.js';
import { KEYWORDS, type Shape } from '../../schema/json/keywords.js';
import type { JsonSchema } from '../../schema/schema.js';
import { type Definition, MAX_NODES, References, tooLarge } from './references.js';
import { hasType, rewriteKeywords } from './rewrite-keywords.js';

const MAX_DEPTH = 32;

type Rewrite = (node: JsonSchema) => JsonSchema;

/**
 * Gives a schema that Gemini takes, looser than the original where it must be: arguments are still
 * checked against the original. Parts that need no change are shared with it, and references stay
 * references, so the work is linear. Throws, with the reason, for a schema that cannot be sent.
 */
export function translateSchema(schema: JsonSchema, rewrite?: Rewrite): JsonSchema {
  const plain = new Translation(rewrite);
  const translated = plain.translate(schema, { nodes: 0, links: [] });
  if (!plain.sawReference) return translated;
  const references = new References(schema);
  const translation = new Translation(rewrite, references);
  return references.assemble((source, definition) => translation.translate(source, definition));
}

class Translation {
  sawReference = false;
  private nodes = 0;
  private current!: Definition;

  constructor(
    private readonly rewrite?: Rewrite,
    private readonly references?: References,
  ) {}

  translate(source: unknown, definition: Definition): JsonSchema {
    this.current = definition;
    return this.node(source, 0, false);
  }

  /** `escapable`: a value can stop short of this node, so a loop through it can end. */
  private node(source: unknown, depth: number, escapable: boolean): JsonSchema {
    if (++this.nodes > MAX_NODES) throw tooLarge();
    if (depth > MAX_DEPTH) throw new Error(`Its schema is nested more than ${MAX_DEPTH} levels deep.`);
    this.current.nodes++;
    if (typeof source === 'boolean') return source ? {} : { not: {} };
    if (!isRecord(source))
      throw new Error('Its schema holds something other than a schema where one belongs.');

    let node = rewriteKeywords(source);
    if (this.rewrite) node = this.rewrite(node);
    for (const keyword in node) {
      const shape = KEYWORDS.get(keyword);
      if (!shape?.holds) continue;
      const child = this.children(node, keyword, shape, depth + 1, escapable);
      if (child === node[keyword]) continue;
      if (node === source) node = { ...source };
      node[keyword] = child;
    }
    if (node.$ref === undefined) return node;
    this.sawReference = true;
    return this.references?.link(source, node, this.current, escapable) ?? node;
  }

  private children(
    node: JsonSchema,
    keyword: string,
    shape: Shape,
    depth: number,
    escapable: boolean,
  ): unknown {
    const value = node[keyword];
    if (value === undefined) return value;
    if (!shape.accepts(value)) throw new Error(`Its schema's "${keyword}" must be ${shape.expected}.`);
    if (Array.isArray(value)) {
      const list = value.map((child) => this.node(child, depth, escapable));
      return list.every((child, index) => child === value[index]) ? value : list;
    }
    if (shape.holds === 'schemas' || !isRecord(value)) {
      if (typeof value === 'boolean' && keyword === 'additionalProperties') return value;
      return this.node(value, depth, escapable || (keyword === 'items' && !node.minItems));
    }
    // Only references need to know, and they are rare.
    const required = this.references && keyword === 'properties' && new Set(node.required as string[]);
    let map = value;
    for (const name in value) {
      const source = value[name];
      if (keyword === 'dependencies' && Array.isArray(source)) continue;
      const optional = required ? !required.has(name) || isNullable(source) : false;
      const child = this.node(source, depth, escapable || optional);
      if (child === source) continue;
      if (map === value) map = { ...value };
      map[name] = child;
    }
    return map;
  }
}

function isNullable(schema: unknown): boolean {
  if (!isRecord(schema)) return false;
  const branches = [schema, schema.anyOf, schema.oneOf].flat();
  return branches.some((branch) => isRecord(branch) && hasType(branch, 'null'));
}
