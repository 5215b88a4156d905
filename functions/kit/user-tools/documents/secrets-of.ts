import type { ImportReply, ToolAuth } from '../../protocol/user-tools.js';
import { urlOf } from './build-tools.js';
import type { Loaded } from './load.js';
import type { PinnedOperation } from './pinned.js';

type UsedSecret = ImportReply['secrets'][number];

/** The secrets that a document's tools send, and where to. */
export function secretsOf({ document, pinned }: Loaded): UsedSecret[] {
  const url = document && urlOf(document);
  if (!document || !url) return [];
  const used = (auths: ToolAuth[], to: URL | string): UsedSecret[] =>
    auths.map(({ secret, type }) => ({ name: secret, origin: new URL(to).origin, type }));
  if ('auth' in document && document.auth) return used(document.auth, url);
  if (document.kind !== 'openapi') return [];
  const operations = (pinned?.tools ?? []) as PinnedOperation[];
  const all = operations.flatMap(({ auth, baseUrl }) => used(auth, baseUrl ?? url));
  return [...new Map(all.map((secret) => [`${secret.origin} ${secret.name}`, secret])).values()];
}
