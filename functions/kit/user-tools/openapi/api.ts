import { unescape as percentDecode } from 'node:querystring';
import { Allowance } from '../../common/allowance.js';
import { isRecord } from '../../common/json.js';
import { asNode, type Node, unusable } from './node.js';

/** What one operation may have the importer look at, with its references followed. */
const OPERATION_LIMITS = { maxBytes: 4 * 1024 * 1024, maxEntries: 100_000 };
const MAX_HOPS = 64;

/**
 * A document, as one operation reads it. References and YAML aliases let a small document repeat its largest
 * part any number of times, so whatever is walked must first pass through `read` or `resolve`, which count it.
 */
export class Api {
  readonly #allowance = new Allowance(OPERATION_LIMITS);

  constructor(readonly root: Node) {}

  /** Counts an object's fields, with the texts and lists that they hold. Anything else gives an empty object. */
  read(value: unknown): Node {
    const node = asNode(value);
    const keys = Object.keys(node);
    this.#spend(0, keys.length + 1);
    for (const key of keys) {
      const items = Array.isArray(node[key]) ? (node[key] as unknown[]) : [node[key]];
      this.#spend(key.length, Math.max(items.length - 1, 0));
      for (const item of items) if (typeof item === 'string') this.#spend(item.length, 0);
    }
    return node;
  }

  /** Counts a list, with the texts that it holds. */
  readList<Item>(list: Item[]): Item[] {
    this.read({ list });
    return list;
  }

  /** Like `read`, for an object that may be a reference. */
  resolve(value: unknown): Node {
    const node = this.read(value);
    const { $ref, ...siblings } = node;
    return typeof $ref === 'string' ? { ...this.read(this.target($ref)), ...siblings } : node;
  }

  /** What a `$ref` leads to in the end. Throws for one that is broken, or points outside the document. */
  target(ref: string): unknown {
    let hops = 0;
    const follow = (value: unknown): unknown => {
      if (!isRecord(value) || typeof value.$ref !== 'string') return value;
      const { $ref, ...siblings } = this.read(value);
      const found = follow(lookUp($ref as string));
      return isRecord(found) && Object.keys(siblings).length > 0
        ? { ...this.read(found), ...siblings }
        : found;
    };
    const lookUp = (pointer: string): unknown => {
      if (!pointer.startsWith('#/'))
        throw unusable(`It refers to ${pointer.slice(0, 200)}, outside the document.`);
      if (++hops > MAX_HOPS)
        throw unusable(`Its reference ${ref.slice(0, 200)} is a loop, or passes through too many others.`);
      let at: unknown = this.root;
      for (const step of pointer.split('/', OPERATION_LIMITS.maxEntries).slice(1)) {
        this.#spend(step.length, 1);
        at = child(at, step) ?? child(follow(at), step);
        if (at === undefined) throw unusable(`Its reference ${pointer.slice(0, 200)} leads nowhere.`);
      }
      return at;
    };
    return follow(lookUp(ref));
  }

  #spend(bytes: number, entries: number): void {
    this.#allowance.spend('Its description, with every reference followed,', bytes, entries);
  }
}

/** A step of a JSON pointer should be percent-encoded, and often is not. */
function child(parent: unknown, step: string): unknown {
  if (typeof parent !== 'object' || parent === null) return undefined;
  const keys = [step.includes('%') ? percentDecode(step) : step, step];
  const key = keys
    .map((each) => each.replaceAll('~1', '/').replaceAll('~0', '~'))
    .find((each) => Object.hasOwn(parent, each));
  return key === undefined ? undefined : ((parent as Node)[key] ?? undefined);
}
