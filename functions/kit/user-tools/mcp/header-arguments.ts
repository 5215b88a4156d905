import { isRecord } from '../../common/json.js';
import { isHeaderName } from '../network/headers.js';

const KEYWORD = 'x-mcp-header';
const TYPES: unknown[] = ['string', 'integer', 'boolean'];

/**
 * A tool may mark arguments that are also to be sent as headers, and the specification has clients leave
 * out a tool that marks them wrongly. The SDK sends the headers, but checks only lists that it reads itself.
 */
export function headerProblem(inputSchema: Record<string, unknown>): string | undefined {
  const marked = propertiesOf(inputSchema).filter((property) => KEYWORD in property);
  const names = new Set<string>();
  for (const { [KEYWORD]: name, type } of marked) {
    if (typeof name !== 'string' || !isHeaderName(name)) return `An ${KEYWORD} is not a header's name.`;
    if (!TYPES.includes(type)) return `An ${KEYWORD} is not on a string, an integer or a boolean.`;
    names.add(name.toLowerCase());
  }
  if (names.size < marked.length) return `Two arguments have the same ${KEYWORD}.`;
  const everywhere = JSON.stringify(inputSchema).split(`"${KEYWORD}":"`).length - 1;
  return everywhere > marked.length ? `An ${KEYWORD} is not on a plain property.` : undefined;
}

function propertiesOf({ properties }: Record<string, unknown>): Record<string, unknown>[] {
  const schemas = Object.values(isRecord(properties) ? properties : {}).filter(isRecord);
  return schemas.flatMap((schema) => [schema, ...propertiesOf(schema)]);
}
