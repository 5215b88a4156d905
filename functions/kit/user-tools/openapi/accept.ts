import type { Api } from './api.js';
import { asList, asString, type Node } from './node.js';

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(\s*;\s*[\w.-]+=[\w."/:+-]+)*$/;
const PLAIN_JSON = /^application\/json(\s*;\s*charset=[^;]*)?$/i;
const MAX_TYPES = 10;

/** The `Accept` header, where the usual one would not do: many APIs choose their version by it. */
export function acceptOf(api: Api, operation: Node, parameters: Node[]): string | undefined {
  const declared = declaredHeader(api, parameters);
  if (isMediaType(declared)) return declared;
  const types = successTypes(api, operation);
  const named = [...new Set(types.filter(isMediaType))];
  const json = named.filter((type) => /^[^;]*[/+]json\b/i.test(type));
  if (json.some((type) => PLAIN_JSON.test(type)) || types.includes('*/*')) return undefined;
  return json[0] ?? (named.slice(0, MAX_TYPES).join(', ') || undefined);
}

function isMediaType(text: string): boolean {
  return text.length <= 200 && MEDIA_TYPE.test(text);
}

/** OpenAPI says to ignore a parameter of this name, but real documents give their version there. */
function declaredHeader(api: Api, parameters: Node[]): string {
  const parameter = parameters.find((each) => each.in === 'header' && /^accept$/i.test(asString(each.name)));
  const schema = api.resolve(parameter?.schema);
  return asString(schema.default ?? asList(schema.enum)[0]);
}

function successTypes(api: Api, operation: Node): string[] {
  const responses = api.read(operation.responses);
  const successes = Object.keys(responses).filter((status) => status.startsWith('2'));
  return (successes.length > 0 ? successes : ['default']).flatMap((status) => {
    try {
      return Object.keys(api.read(api.resolve(responses[status]).content));
    } catch {
      // A request can be made without knowing its response.
      return [];
    }
  });
}
