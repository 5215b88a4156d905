import { invalidArgument, type RekindleError } from '../../common/errors.js';
import { checkConnection } from '../connections/service.js';
import { originOf } from '../http/url-template.js';
import { checkUrl } from '../network/allow-hosts.js';
import type { Account } from '../options.js';
import type { Document } from './document.js';

/** The URL that a document's requests start from, if it makes any. */
export function urlOf(document: Document): URL | undefined {
  if (document.kind === 'http') return new URL(originOf(document.request.url));
  if (document.kind === 'openapi') return new URL(document.baseUrl);
  return document.kind === 'mcp' ? new URL(document.url) : undefined;
}

const URL_FIELDS: Record<string, string> = { http: 'request.url', openapi: 'baseUrl', mcp: 'url' };

/** Throws unless the owner allows where a document sends its requests, and the connection that it sends there. */
export async function checkDestination({ policy }: Account, name: string, document: Document): Promise<void> {
  const url = urlOf(document);
  if (!url) return;
  await checkUrl(policy.hostRules(), url).catch((error: RekindleError) => {
    throw invalidArgument('host-not-allowed', `${URL_FIELDS[document.kind]}: ${error.message}`);
  });
  checkConnection(policy, name, document, url.origin);
}
