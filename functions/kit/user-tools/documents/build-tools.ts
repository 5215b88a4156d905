import { RekindleError } from '../../common/errors.js';
import { pacer } from '../../common/pacer.js';
import type { SkippedTool } from '../../protocol/user-tools.js';
import { dynamicTool } from '../../tools/create-tool.js';
import type { Tool } from '../../tools/tool.js';
import { catalogTool } from '../catalog.js';
import { documentTool, operationTool } from '../http/http-tool.js';
import { awaitsSignIn, mcpTool, offerSignIn } from '../mcp/mcp-tool.js';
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
