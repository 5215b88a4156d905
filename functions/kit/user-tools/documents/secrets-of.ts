import type { DocumentAuth, ImportReply } from '../../protocol/user-tools.js';
import { urlOf } from './destination.js';
import type { Loaded } from './load.js';
import type { PinnedOperation } from './pinned.js';

type UsedSecret = ImportReply['secrets'][number];
type SentSecret = UsedSecret & { optional?: boolean };

/** The secrets that a document's tools send, and where to. */
export function secretsOf(loaded: Loaded): UsedSecret[] {
  return sentSecrets(loaded).map(({ name, origin, type }) => ({ name, origin, type }));
}

export function sentSecrets({ document, pinned }: Loaded): SentSecret[] {
  const url = document && urlOf(document);
  if (!document || !url) return [];
  const sent = (auths: DocumentAuth[], to: URL | string): SentSecret[] =>
    auths
      .filter((auth) => auth.type !== 'connection')
      .map(({ secret, type, optional }) => ({ name: secret, origin: new URL(to).origin, type, optional }));
  if ('auth' in document && document.auth) return sent(document.auth, url);
  if (document.kind !== 'openapi') return [];
  const only = document.only && new Set(document.only);
  const operations = ((pinned?.tools ?? []) as PinnedOperation[]).filter(
    ({ name }) => only?.has(name) ?? true,
  );
  const all = operations.flatMap(({ auth, baseUrl }) => sent(auth, baseUrl ?? url));
  return [...new Map(all.map((secret) => [`${secret.origin} ${secret.name}`, secret])).values()];
}
