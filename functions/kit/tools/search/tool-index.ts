import { Cache } from '../../common/cache.js';
import { digest } from '../../common/ids.js';
import { isRecord } from '../../common/json.js';
import { pacer } from '../../common/pacer.js';
import type { Tool } from '../tool.js';
import { InvertedIndex } from './inverted-index.js';
import { tokenize, toTerm } from './terms.js';

export type Search = (query: string, count: number) => Tool[];

/** Caps on what one tool or one query can add to the time that a search takes. */
const MAX_DESCRIPTION_LENGTH = 1000;
const MAX_PARAMETERS_LENGTH = 1500;
const MAX_QUERY_LENGTH = 4000;
const MAX_QUERY_WORDS = 150;
/** The tools share these equally, and each passes on what it does not use. */
const MAX_INDEXED_WORDS = 400_000;
const MAX_REMEMBERED_STEMS = 20_000;
const MAX_CACHED_BYTES = 8 * 1024 * 1024;

/** For the name, the description and the parameters. */
const BOOSTS = [2, 1, 0.5];

interface CachedIndex {
  index: Promise<InvertedIndex>;
}

/** Keyed by all the text that is indexed, and giving only positions, so none can tell of another user's tools. */
const indexes = new Cache<CachedIndex>(MAX_CACHED_BYTES);
const digests = new WeakMap<Tool, string>();

export async function searchIn(tools: Tool[]): Promise<Search> {
  const key = await keyOf(tools);
  const cached = indexes.get(key) ?? { index: buildIndex(tools) };
  indexes.keep(key, cached, 0);
  const index = await cached.index;
  indexes.keep(key, cached, index.bytes);
  return (query, count) => {
    // This also holds `cached`, so that an index too large to keep still serves the rest of its request.
    indexes.keep(key, cached, index.bytes);
    const words = [...new Set(tokenize(query.slice(0, MAX_QUERY_LENGTH)))].slice(0, MAX_QUERY_WORDS);
    const found = index.search(words.flatMap((word) => toTerm(word) ?? []));
    return found.slice(0, count).map((position) => tools[position] as Tool);
  };
}

async function keyOf(tools: Tool[]): Promise<string> {
  const pace = pacer();
  const all: string[] = [];
  for (const tool of tools) {
    if (!digests.has(tool)) {
      digests.set(tool, digest(textsOf(tool)));
      await pace();
    }
    all.push(digests.get(tool) as string);
  }
  return digest(all.join());
}

async function buildIndex(tools: Tool[]): Promise<InvertedIndex> {
  // Tools repeat the same few thousand words, and stemming them is most of the work.
  const stems = new Map<string, string | null>();
  const termOf = (word: string): string | [] => {
    const known = stems.get(word);
    const term = known === undefined ? toTerm(word) : known;
    if (known === undefined && stems.size < MAX_REMEMBERED_STEMS) stems.set(word, term);
    return term ?? [];
  };
  const index = new InvertedIndex(BOOSTS);
  const pace = pacer();
  let wordsLeft = MAX_INDEXED_WORDS;
  for (const [position, tool] of tools.entries()) {
    let share = Math.ceil(wordsLeft / (tools.length - position));
    const fields = textsOf(tool).map((text) => {
      const words = share > 0 ? tokenize(text).slice(0, share) : [];
      share -= words.length;
      wordsLeft -= words.length;
      return { terms: words.flatMap(termOf), length: new Set(words).size };
    });
    index.add(fields);
    await pace();
  }
  return index;
}

function textsOf(tool: Tool): string[] {
  return [tool.name, tool.description.slice(0, MAX_DESCRIPTION_LENGTH), parameterText(tool)];
}

/** Names, descriptions and allowed values, the outermost first. */
function parameterText({ definition }: Tool): string {
  const { inputJsonSchema } = definition.config;
  const queue: unknown[] = [inputJsonSchema ?? definition.input?.json()];
  let text = '';
  for (const schema of queue) {
    if (text.length > MAX_PARAMETERS_LENGTH) break;
    if (!isRecord(schema)) continue;
    const properties = isRecord(schema.properties) ? schema.properties : {};
    const values = Array.isArray(schema.enum) ? schema.enum.slice(0, 50) : [];
    const words = [...Object.keys(properties), schema.description, ...values];
    text += `${words.filter((word) => typeof word === 'string').join(' ')} `;
    const nested = [Object.values(properties), schema.items, schema.anyOf, schema.oneOf, schema.allOf];
    for (const child of nested.flat()) if (child) queue.push(child);
  }
  return text.slice(0, MAX_PARAMETERS_LENGTH);
}
