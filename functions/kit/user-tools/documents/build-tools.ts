import { invalidArgument, RekindleError } from '../../common/errors.js';
import { pacer } from '../../common/pacer.js';
import type { SkippedTool } from '../../protocol/user-tools.js';
import { dynamicTool } from '../../tools/create-tool.js';
import type { Tool } from '../../tools/tool.js';
import { catalogTool } from '../catalog.js';
import { checkConnection } from '../connections/service.js';
import { documentTool, operationTool } from '../http/http-tool.js';
import { originOf } from '../http/url-template.js';
import { awaitsSignIn, mcpTool, offerSignIn } from '../mcp/mcp-tool.js';
import { checkUrl } from '../network/allow-hosts.js';
import type { Account } from '../options.js';
import type { Document, DocumentOf } from './document.js';
import type { Pinned, PinnedOperation, PinnedTool } from './pinned.js';

export interface Built {
  tools: Tool[];
  skipped: SkippedTool[];
}

type SetDocument = DocumentOf<'openapi' | 'mcp'>;

export function isSet(document: Document): document is SetDocument {
  return document.kind === 'openapi' || document.kind === 'mcp';
}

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

export async function buildTool(
  account: Account,
  name: string,
  document: Exclude<Document, SetDocument>,
): Promise<Tool> {
  if (document.kind === 'catalog') return catalogTool(name, document, account.policy);
  if (document.kind === 'http') return documentTool(account, name, document);
  const { description, inputSchema, outputSchema, approval } = document;
  return dynamicTool({
    name,
    description,
    inputJsonSchema: inputSchema,
    outputJsonSchema: outputSchema,
    approval,
    origin: 'user',
  });
}

/**
 * `nameFor` gives the name under which a pinned tool is offered, and `known` holds the tools that were built
 * from this set before. One bad tool does not spoil its set.
 */
export async function buildSet(
  account: Account,
  setName: string,
  document: SetDocument,
  pinned: Pinned,
  nameFor: (name: string) => string,
  known: Map<string, Tool>,
): Promise<Built> {
  // The tool that connects is made afresh, as it is named after a document that may since have been renamed.
  const signIn = document.kind === 'mcp' && awaitsSignIn(pinned) && offerSignIn({ name: setName, document });
  const only = document.only && !signIn && new Set(document.only);
  const built: Built = { tools: [], skipped: [...pinned.skipped] };
  const pace = pacer();
  for (const each of (signIn || pinned).tools) {
    if (only && !only.has(each.name)) continue;
    const name = nameFor(each.name);
    const key = JSON.stringify([each.name, name]);
    try {
      const tool = known.get(key) ?? setTool(account, setName, name, document, each);
      known.set(key, tool);
      built.tools.push(tool);
    } catch (error) {
      if (!(error instanceof RekindleError)) throw error;
      built.skipped.push({ name: each.name, reason: error.message });
    }
    await pace();
  }
  return built;
}

function setTool(
  account: Account,
  setName: string,
  name: string,
  document: SetDocument,
  pinned: PinnedTool,
): Tool {
  const description = [document.description, pinned.description].filter(Boolean).join('\n');
  return document.kind === 'mcp'
    ? mcpTool(account, { name, description }, { name: setName, document }, pinned)
    : operationTool(account, { name, description }, document, pinned as PinnedOperation);
}
