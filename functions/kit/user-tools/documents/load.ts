import { invalidArgument, RekindleError } from '../../common/errors.js';
import { log, logException } from '../../common/log.js';
import { pacer } from '../../common/pacer.js';
import type { ToolKind } from '../../protocol/user-tools.js';
import type { Tool } from '../../tools/tool.js';
import type { Account } from '../options.js';
import type { StoredDocument } from '../store.js';
import { type Built, buildSet, buildTool, checkDocumentUrl, isSet } from './build-tools.js';
import { type Document, kindOf, parseDocument } from './document.js';
import { isName, NAME_RULE, tidyName } from './names.js';
import { type Pinned, unpack } from './pinned.js';

export interface Loaded extends Built {
  name: string;
  kind?: ToolKind;
  document?: Document;
  pinned?: Pinned;
  /** Why it is set aside. */
  problem?: string;
}

const MAX_LOGGED = 10;

export async function loadTools(account: Account): Promise<Tool[]> {
  const documents = await loadDocuments(account);
  for (const { name, problem } of documents.filter((each) => each.problem).slice(0, MAX_LOGGED)) {
    log('WARNING', 'A tool document is set aside.', { uid: account.uid, document: name, problem });
  }
  return documents.flatMap(({ tools }) => tools);
}

/** Reads a user's documents with one query. Whatever is wrong with one, the others keep working. */
export async function loadDocuments(account: Account): Promise<Loaded[]> {
  const { maxDocuments, maxTools } = account.policy.limits;
  const stored = await account.store.documents(account.uid);
  const kinds = stored.map(({ fields }) => kindOf(fields));
  // A single tool is named by its document, so it is the tools of sets that make way.
  const singles = stored.filter((_, index) => kinds[index] !== 'openapi' && kinds[index] !== 'mcp');
  const taken = new Set(singles.map(({ name }) => tidyName(name)));
  const documentNames = new Set<string>();
  const all: Loaded[] = [];
  const pace = pacer();
  let toolCount = 0;

  for (const [index, each] of stored.entries()) {
    const loaded: Loaded = { name: each.name, kind: kinds[index], tools: [], skipped: [] };
    all.push(loaded);
    try {
      if (index >= maxDocuments) throw setAside(`A user may have ${maxDocuments} tool documents.`);
      if (documentNames.has(tidyName(each.name))) throw setAside('An older document has the same name.');
      documentNames.add(tidyName(each.name));
      const built = await build(account, each, loaded, taken);
      if (toolCount + built.tools.length > maxTools) throw setAside(`A user may have ${maxTools} tools.`);
      toolCount += built.tools.length;
      Object.assign(loaded, built);
    } catch (error) {
      if (!(error instanceof RekindleError)) logException('A tool document could not be read.', error);
      loaded.problem = error instanceof RekindleError ? error.message : 'It could not be read.';
    }
    await pace();
  }
  return all;
}

async function build(
  account: Account,
  stored: StoredDocument,
  loaded: Loaded,
  taken: Set<string>,
): Promise<Built> {
  const document = parseDocument(stored.fields);
  loaded.document = document;
  const name = tidyName(stored.name);
  if (!isName(name)) throw setAside(`The document's id ${NAME_RULE}.`);
  if (document.enabled === false) return { tools: [], skipped: [] };
  await checkDocumentUrl(account, document);
  if (!isSet(document)) return { tools: [await buildTool(account, name, document)], skipped: [] };
  loaded.pinned = await unpack(stored.fields.pinned);
  return buildSet(account, document, loaded.pinned, (toolName) => claim(taken, name, toolName));
}

function claim(taken: Set<string>, setName: string, toolName: string): string {
  let name = toolName;
  while (taken.has(name)) name = `${setName}_${name}`;
  taken.add(name);
  return name;
}

function setAside(problem: string): RekindleError {
  return invalidArgument('invalid-tool', problem);
}
