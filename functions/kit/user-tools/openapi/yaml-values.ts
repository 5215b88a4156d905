import { Composer, type CST, isAlias, isMap, isPair, isScalar, isSeq, type LineCounter } from 'yaml';
import type { Allowance } from '../../common/allowance.js';
import { isRecord } from '../../common/json.js';
import { checkWidth, invalidDocument, type Node } from './node.js';

const MAX_MERGED_FIELDS = 1000;
/**
 * As in JSON, a repeated key wins. In the core schema, a date stays the text that it was. Strict mode would
 * measure a key's length from the start of its map, whose earlier items may be gone.
 */
const OPTIONS = {
  schema: 'core',
  uniqueKeys: false,
  resolveKnownTags: false,
  strict: false,
  keepSourceTokens: true,
};

/** A list or an object, as far as it has been built. */
interface Collection {
  value: unknown[] | Node;
  fields: number;
}

/** Turns YAML's syntax tree into plain values, also while the parser is still adding to it. */
export class ValueBuilder {
  readonly #anchors = new Map<string, unknown>();
  readonly #begun = new Map<string, Collection>();

  constructor(
    private readonly lines: LineCounter,
    private readonly allowance: Allowance,
  ) {}

  /** Removes all but the last item of an open collection, and keeps their values for when it is built. */
  takeFinishedItems(open: CST.Token): void {
    // The parser settles what the items of a list in brackets are only at its end.
    if (!('items' in open) || open.items.length < 2 || ('start' in open && open.start.source === '[')) return;
    const value = { ...open, items: open.items.splice(0, open.items.length - 1) } as typeof open;
    if (value.type === 'flow-collection') {
      value.end = [{ ...value.start, type: 'flow-map-end', source: '}' }];
      for (const last of open.items) last.start = last.start.filter(({ type }) => type !== 'comma');
    }
    const built = this.#compose([{ type: 'document', offset: open.offset, start: [], value }]);
    if (isMap(built) || isSeq(built))
      this.#begun.set(keyOf(open), this.#collect(built.items, isMap(built), open));
  }

  build(tokens: CST.Token[]): unknown {
    return this.#valueOf(this.#compose(tokens));
  }

  #compose(tokens: CST.Token[]): unknown {
    const [document, another] = new Composer(OPTIONS).compose(tokens, true);
    const [error] = document?.errors ?? [];
    if (error) throw this.#invalid(error.message, error.pos[0]);
    if (another) throw invalidDocument('must be one YAML document.');
    return document?.contents;
  }

  #valueOf(node: unknown): unknown {
    if (isAlias(node)) {
      if (this.#anchors.has(node.source)) return this.#anchors.get(node.source);
      throw this.#invalid(`The alias *${node.source} has no anchor before it`, node.range?.[0]);
    }
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return null;
    const { value } = isScalar(node) ? node : this.#collect(node.items, isMap(node), node.srcToken);
    // Measuring a text also flattens it. The library builds some a character at a time, at 32 bytes each.
    if (typeof value === 'string') this.allowance.spend('document: it', Buffer.byteLength(value));
    if (node.anchor) this.#anchors.set(node.anchor, value);
    return value;
  }

  #collect(items: unknown[], isObject: boolean, token: CST.Token | undefined): Collection {
    const collection = this.#begun.get(keyOf(token)) ?? { value: isObject ? {} : [], fields: 0 };
    const { value } = collection;
    this.#begun.delete(keyOf(token));
    for (const item of items) {
      const added = Array.isArray(value) ? 1 : this.#addFields(value, item);
      if (Array.isArray(value)) value.push(this.#valueOf(item));
      else collection.fields += added;
      this.allowance.spend('document: it', 0, added);
    }
    checkWidth(collection.fields);
    return collection;
  }

  /** Gives the number of fields that the pair stands for. */
  #addFields(object: Node, pair: unknown): number {
    const [key, value] = isPair(pair) ? [this.#valueOf(pair.key), this.#valueOf(pair.value)] : [];
    if (key !== '<<') {
      if (key !== '__proto__' && (typeof key !== 'object' || key === null)) object[String(key)] = value;
      return 1;
    }
    let count = 0;
    for (const source of Array.isArray(value) ? value : [value]) {
      const fields = isRecord(source) ? Object.entries(source) : [];
      count += Math.max(fields.length, 1);
      if (count > MAX_MERGED_FIELDS)
        throw invalidDocument(`merges more than ${MAX_MERGED_FIELDS} fields at once.`);
      for (const [name, field] of fields) if (!Object.hasOwn(object, name)) object[name] = field;
    }
    return count;
  }

  #invalid(problem: string, offset = 0): Error {
    const { line } = this.lines.linePos(offset);
    return invalidDocument(`is neither JSON nor YAML: ${problem.slice(0, 200)}, on line ${line}.`);
  }
}

function keyOf(token: CST.Token | undefined): string {
  return `${token?.type} ${token?.offset}`;
}
