import { invalidArgument, RekindleError } from '../../common/errors.js';
import { toJson } from '../../common/to-json.js';
import type { PutReply } from '../../protocol/user-tools.js';
import type { Account } from '../options.js';
import type { Fields } from '../store.js';
import { buildTool, checkDocumentUrl, isSet } from './build-tools.js';
import { type Document, type DocumentOf, kindOf, parseDocument } from './document.js';
import { type Loaded, loadDocuments } from './load.js';
import { type Pinned, pack, setTooLarge, unpack } from './pinned.js';

const MAX_DOCUMENT_BYTES = 256 * 1024;
/** Firestore's 1 MiB, less room for the document's name and its fields' overhead. */
const MAX_STORED_BYTES = 1_030_000;
/** Kept as JSON text, since Firestore sorts a map's keys, and refuses some keys and any list in a list. */
const AS_TEXT = ['inputSchema', 'outputSchema', 'settings'];

export async function putDocument(account: Account, name: string, given: unknown): Promise<PutReply> {
  const document = parseDocument(toJson(given, 'The tool', MAX_DOCUMENT_BYTES));
  await checkDocumentUrl(account, document);
  if (isSet(document))
    return replyOf(await saveSet(account, name, document, await pin(account, name, document)));
  await buildTool(account, name, document);
  await write(account, name, storedFields(document));
  return { name, tools: document.enabled === false ? [] : [name], skipped: [] };
}

export function replyOf({ name, tools, skipped }: Loaded): PutReply {
  return { name, tools: tools.map((tool) => tool.name), skipped };
}

async function pin(account: Account, name: string, document: DocumentOf<'openapi' | 'mcp'>): Promise<Pinned> {
  if (document.kind === 'mcp') {
    // Switching a server off must work when it is down. Switching it on pins it afresh.
    const reason = 'It was saved while switched off. Save it again with put, which pins its tools.';
    if (document.enabled === false) return { tools: [], skipped: [{ name, reason }] };
    return (await import('../mcp/pin.js')).pinServer(account, document);
  }
  const existing = await account.store.document(account.uid, name);
  if (kindOf(existing) === 'openapi') return unpack(existing?.pinned);
  throw invalidArgument('invalid-tool', 'kind: an openapi document is made by importOpenApi.');
}

/** Resolves to the set as the next request will load it, as its tools' names depend on the user's other tools. */
export async function saveSet(
  account: Account,
  name: string,
  document: DocumentOf<'openapi' | 'mcp'>,
  pinned: Pinned,
): Promise<Loaded> {
  const known = new Set([...pinned.tools, ...pinned.skipped].map((tool) => tool.name));
  const unknown = document.only?.find((wanted) => !known.has(wanted));
  if (unknown !== undefined && document.enabled !== false) {
    const choices = [...known].slice(0, 30).join(', ');
    throw invalidArgument('invalid-tool', `only: there is no tool "${unknown}". There are: ${choices}.`);
  }
  const fields = storedFields(document);
  const { data, bytes } = await pack(pinned);
  if (data.length + fields.bytes > MAX_STORED_BYTES) throw setTooLarge();
  const stored = { ...fields, pinned: data, bytes: fields.bytes + bytes };

  const documents = await account.store.documents(account.uid);
  const position = documents.findIndex((each) => each.name === name);
  const index = position === -1 ? documents.length : position;
  const store = {
    ...account.store,
    documents: async () => documents.toSpliced(index, 1, { name, fields: stored }),
  };
  const loaded = (await loadDocuments({ ...account, store }))[index] as Loaded;
  // Its fields have been checked, so only a limit can be in the way.
  if (loaded.problem) throw overLimit(loaded.problem);
  await write(account, name, stored);
  return loaded;
}

function storedFields(document: Document): Fields & { bytes: number } {
  const entries = Object.entries(document).map(([key, value]) => {
    const hasOddHeader = key === 'request' && /"__[^"]*__":/.test(JSON.stringify(value));
    return [key, AS_TEXT.includes(key) || hasOddHeader ? JSON.stringify(value) : value];
  });
  const fields = Object.fromEntries(entries);
  return { ...fields, bytes: Buffer.byteLength(JSON.stringify(fields)) };
}

async function write(account: Account, name: string, fields: Fields & { bytes: number }): Promise<void> {
  const { uid, store } = account;
  const before = await store.documentSizes(uid);
  const previousBytes = before.get(name);
  // A save that takes no more room is always allowed, so that a user who is over a limit can still tidy up.
  if (previousBytes !== undefined && fields.bytes <= previousBytes)
    return store.setDocument(uid, name, fields);
  const previous = previousBytes === undefined ? undefined : await store.document(uid, name);
  const excess = excessOf(account, before.set(name, fields.bytes));
  if (excess) throw overLimit(excess);
  await store.setDocument(uid, name, fields);

  // Saves that race each find room. Looking again undoes the overshoot, with no lock for honest saves to queue on.
  const racedExcess = excessOf(account, await store.documentSizes(uid));
  if (!racedExcess) return;
  await (previous ? store.setDocument(uid, name, previous) : store.deleteDocument(uid, name));
  throw overLimit(racedExcess);
}

function excessOf({ policy: { limits } }: Account, sizes: Map<string, number>): string | undefined {
  if (sizes.size > limits.maxDocuments) return `A user may have ${limits.maxDocuments} tool documents.`;
  const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  return total > limits.maxBytes ? `A user's tools may take ${limits.maxBytes} bytes in all.` : undefined;
}

function overLimit(limit: string): RekindleError {
  return new RekindleError({
    status: 'RESOURCE_EXHAUSTED',
    reason: 'too-many-tools',
    message: `${limit} Delete some first, or save fewer.`,
    retryable: false,
  });
}
