import { invalidArgument, notFound, type RekindleError } from '../../common/errors.js';
import type { Account } from '../options.js';
import type { Fields, StoredDocument } from '../store.js';
import { buildDocuments, type Loaded, overLimit } from './load.js';
import { nameTaken } from './names.js';
import { parsedSize } from './parsed-size.js';

/**
 * Stores a document, if the user's limits leave room for it. Resolves to it as the next request will load
 * it, as a set's tools are named around the user's others. `fieldsFor` gets what it would replace.
 */
export function writeDocument(
  account: Account,
  name: string,
  overwrite: boolean,
  fieldsFor: (previous: Fields | undefined) => Fields | Promise<Fields>,
): Promise<Loaded> {
  return account.store.changeDocuments(account.uid, async (documents, write) => {
    const position = documents.findIndex((each) => each.name === name);
    const previous = documents[position]?.fields;
    if (previous && !overwrite) throw nameTaken('tool', name);
    const fields = await fieldsFor(previous);
    const index = previous ? position : documents.length;
    const after = documents.toSpliced(index, 1, { name, fields });
    // A save that takes no more room is always allowed, so that a user who is over a limit can still tidy up.
    const grows = !previous || bytesOf(fields) > bytesOf(previous);
    if (grows) checkTotals(account, after);
    const all = await buildDocuments(account, after);
    const loaded = all[index] as Loaded;
    const isNoLarger = !grows && !fields.pinned && parsedSize(fields).entries <= parsedSize(previous).entries;
    if (!(loaded.overLimit && isNoLarger)) checkLoaded(loaded);
    await checkNewerKeepRoom(account, documents, all.slice(index + 1));
    write.set(name, fields);
    return loaded;
  });
}

/** The document becomes the user's newest, as Firestore cannot change an id. */
export function renameDocument(account: Account, from: string, to: string): Promise<Loaded> {
  return account.store.changeDocuments(account.uid, async (documents, write) => {
    const source = documents.find(({ name }) => name === from);
    const target = documents.findIndex(({ name }) => name === to);
    if (target !== -1) {
      if (source && from !== to) throw nameTaken('tool', to);
      // A repeat of a rename whose reply was lost.
      return (await buildDocuments(account, documents))[target] as Loaded;
    }
    if (!source) throw notFound('unknown-tool', `name: no tool is stored as "${from}".`);
    const after = [...documents.filter((each) => each !== source), { name: to, fields: source.fields }];
    const loaded = (await buildDocuments(account, after)).at(-1) as Loaded;
    // A document that was set aside already may be renamed, but a new name must not break one that works.
    if (loaded.overLimit || (loaded.problem && (await isWorking(account, documents, from))))
      checkLoaded(loaded);
    write.delete(from);
    write.set(to, source.fields);
    return loaded;
  });
}

/** Older documents are served first, so one that grows can push a newer one over a limit. */
async function checkNewerKeepRoom(
  account: Account,
  before: StoredDocument[],
  newer: Loaded[],
): Promise<void> {
  const pushedOut = newer.find((each) => each.overLimit);
  if (!pushedOut) return;
  const wasOverLimit = (await buildDocuments(account, before)).some((each) => each.overLimit);
  if (!wasOverLimit) checkLoaded(pushedOut);
}

async function isWorking(account: Account, documents: StoredDocument[], name: string): Promise<boolean> {
  return (await buildDocuments(account, documents)).some((each) => each.name === name && !each.problem);
}

function bytesOf({ bytes }: Fields): number {
  return Number(bytes) || 0;
}

function checkTotals({ policy: { limits } }: Account, documents: StoredDocument[]): void {
  if (documents.length > limits.maxDocuments)
    throw noRoom(`A user may have ${limits.maxDocuments} tool documents.`);
  const total = documents.reduce((sum, { fields }) => sum + bytesOf(fields), 0);
  if (total > limits.maxBytes) throw noRoom(`A user's tools may take ${limits.maxBytes} bytes in all.`);
}

function checkLoaded({ problem, overLimit }: Loaded): void {
  if (problem) throw overLimit ? noRoom(problem) : invalidArgument('invalid-tool', problem);
}

function noRoom(limit: string): RekindleError {
  return overLimit(`${limit} Delete some first, or save fewer.`);
}
