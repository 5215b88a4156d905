import * as z from 'zod';
import { invalidArgument, RekindleError } from '../../common/errors.js';
import { isRecord, withoutUndefined } from '../../common/json.js';
import { pacer } from '../../common/pacer.js';
import type { ImportReply } from '../../protocol/user-tools.js';
import { authSchema } from '../documents/auth.js';
import { checkDocumentUrl } from '../documents/build-tools.js';
import { type DocumentOf, parseDocument } from '../documents/document.js';
import { fields, listOf, parseFields, text, webUrl } from '../documents/fields.js';
import { MAX_SET_BYTES, type Pinned, type PinnedOperation, setTooLarge } from '../documents/pinned.js';
import { replyOf, saveSet } from '../documents/save.js';
import { secretsOf } from '../documents/secrets-of.js';
import { checkUrl } from '../network/allow-hosts.js';
import type { Account } from '../options.js';
import { listOperations } from './list-operations.js';
import { pinOperation } from './operation.js';
import { asList, asNode, asString, type Node, parseApi } from './parse.js';
import { authOf } from './security.js';

const MAX_IMPORT_MS = 30_000;

const sourceSchema = fields({
  document: z.custom<string | Node>(
    (value) => typeof value === 'string' || isRecord(value),
    'must be JSON or YAML text',
  ),
  baseUrl: webUrl.optional(),
  operations: listOf(text(2048), 5000).optional(),
  auth: authSchema.optional(),
});

export async function importOpenApi(account: Account, name: string, given: unknown): Promise<ImportReply> {
  const source = parseFields(sourceSchema, given, 'invalid-openapi');
  const api = await parseApi(source.document);
  const pace = limitedPacer();
  const { operations, skipped } = await listOperations(api, source.operations, pace);
  const serverOf = (...nodes: Node[]): string | undefined =>
    source.baseUrl ?? firstServer(...nodes, api.root);
  const baseUrl = serverOf() ?? operations.map((each) => serverOf(each.fields, each.pathItem)).find(Boolean);
  if (!baseUrl)
    throw invalidArgument('invalid-openapi', 'baseUrl: is needed, as the document has no full server URL.');
  const document: DocumentOf<'openapi'> = withoutUndefined({
    ...(await earlierSettings(account, name)),
    ...(source.auth && { auth: source.auth }),
    kind: 'openapi',
    baseUrl,
    only: undefined,
  });
  await checkDocumentUrl(account, document);

  const pinned: Pinned<PinnedOperation> = { tools: [], skipped };
  let bytes = 0;
  for (const operation of operations) {
    try {
      const tool = pinOperation(api, operation, authOf(api, name, operation.fields));
      const own: string = serverOf(operation.fields, operation.pathItem) ?? baseUrl;
      if (own !== baseUrl) await checkUrl(account.policy.hostRules(), new URL(own));
      pinned.tools.push(own === baseUrl ? tool : { ...tool, baseUrl: own });
      bytes += JSON.stringify(tool).length;
    } catch (error) {
      if (!(error instanceof RekindleError)) throw error;
      skipped.push({ name: operation.name, reason: error.message });
    }
    if (bytes > MAX_SET_BYTES) throw setTooLarge();
    await pace();
  }
  const loaded = await saveSet(account, name, document, pinned);
  return { ...replyOf(loaded), secrets: secretsOf(loaded) };
}

/** A small document can refer to its costliest part over and over. */
function limitedPacer(): () => unknown {
  const pace = pacer();
  const deadline = performance.now() + MAX_IMPORT_MS;
  return () => {
    if (performance.now() > deadline) throw setTooLarge();
    return pace();
  };
}

/** A newer version of an API keeps what the user had set, above all a stricter approval. */
async function earlierSettings(
  { uid, store }: Account,
  name: string,
): Promise<Partial<DocumentOf<'openapi'>>> {
  const stored = await store.document(uid, name);
  try {
    const document = parseDocument(stored);
    return document.kind === 'openapi' ? document : {};
  } catch {
    return {};
  }
}

/** The first full URL among the servers of the first node that has one, HTTPS before HTTP. */
function firstServer(...nodes: Node[]): string | undefined {
  for (const node of nodes) {
    const urls = asList(node.servers).slice(0, 20).map(asNode).map(withDefaults);
    const full = urls.filter((url) => webUrl.safeParse(url).success);
    if (full.length > 0) return full.find((url) => url.startsWith('https:')) ?? full[0];
  }
  return undefined;
}

function withDefaults({ url, variables }: Node): string {
  const fill = (whole: string, name: string): string =>
    asString(asNode(asNode(variables)[name]).default ?? whole).slice(0, 256);
  return asString(url)
    .slice(0, 2049)
    .replace(/^\/\//, 'https://')
    .replace(/\{([^{}]*)\}/g, fill);
}
