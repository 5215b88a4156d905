import type { JsonSchema } from '../../schema/schema.js';
import { GEMINI_NAMES, type NameRules, PORTABLE_NAMES } from '../tool-names.js';
import { hasType } from './rewrite-keywords.js';

/** Where services differ in the declarations and output schemas that they take. */
export interface Dialect {
  toolNames: NameRules;
  /** Absent where any name will do. */
  propertyNames?: NameRules;
  /** Keywords that the root of a schema may not have. */
  refusedAtRoot: readonly string[];
  /** Respells one node of a schema, after what all services need. */
  rewrite?(node: JsonSchema): JsonSchema;
  /** Whether output is held to OpenAI's strict mode, unless the request turns that off. */
  strictOutput?: boolean;
  /** Whether a text of only white space fails the request. */
  refusesBlankText?: boolean;
}

export const GEMINI: Dialect = { toolNames: GEMINI_NAMES, refusedAtRoot: [] };

const ANTHROPIC: Dialect = {
  toolNames: PORTABLE_NAMES,
  propertyNames: { legal: /^[\w.-]{1,64}$/, illegal: /[^\w.-]+/g },
  refusedAtRoot: ['anyOf', 'oneOf', 'allOf'],
  refusesBlankText: true,
};

const OPENAI: Dialect = {
  toolNames: PORTABLE_NAMES,
  refusedAtRoot: ['anyOf', 'oneOf', 'allOf', 'enum', 'not'],
  // Even a tuple must have `items`.
  rewrite: (node) => (hasType(node, 'array') && !node.items ? { ...node, items: {} } : node),
  strictOutput: true,
};

/** Claude keeps its rules on every cloud and gateway. Most other services copy OpenAI's. */
export function dialectOf({ provider, modelId }: { provider: string; modelId: string }): Dialect {
  return /anthropic|claude/i.test(`${provider} ${modelId}`) ? ANTHROPIC : OPENAI;
}
