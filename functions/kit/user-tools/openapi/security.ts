import type { ToolAuth } from '../../protocol/user-tools.js';
import { MAX_AUTHS } from '../documents/auth.js';
import { isHeaderValue, isSettableHeader } from '../network/headers.js';
import type { Api } from './api.js';
import { asList, asNode, asString, type Node } from './node.js';

/**
 * Every scheme that the operation accepts, each from the secret `<set>_<scheme>`. All are optional: the user
 * chooses among alternatives by which secrets they store, and the server says when that is not enough.
 */
export function authOf(api: Api, setName: string, operation: Node): ToolAuth[] {
  const requirements = asList(operation.security ?? api.root.security).slice(0, MAX_AUTHS);
  const names = new Set(requirements.flatMap((requirement) => Object.keys(api.read(requirement))));
  const schemes = asNode(asNode(api.root.components).securitySchemes);
  return [...names].slice(0, MAX_AUTHS).flatMap((name) => {
    const secret = `${setName.slice(0, 80)}_${name.replace(/[^\w.-]/g, '_').slice(0, 40)}`;
    const auth = toAuth(api.resolve(schemes[name]), secret);
    return auth ? [{ ...auth, optional: true }] : [];
  });
}

function toAuth(scheme: Node, secret: string): ToolAuth | undefined {
  const [type, name] = [asString(scheme.type).toLowerCase(), asString(scheme.name)];
  if (type === 'oauth2' || type === 'openidconnect') return { type: 'oauth2', secret };
  if (type === 'http') {
    const word = asString(scheme.scheme).toLowerCase();
    return word === 'basic' || word === 'bearer' ? { type: word, secret } : undefined;
  }
  if (type !== 'apikey' || !name || !isHeaderValue(name)) return undefined;
  if (scheme.in === 'query') return { type: 'query', name, secret };
  if (scheme.in === 'cookie') return { type: 'header', name: 'Cookie', prefix: `${name}=`, secret };
  return isSettableHeader(name) ? { type: 'header', name, secret } : undefined;
}
