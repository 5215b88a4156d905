import { isRecord } from '../../common/json.js';
import type { JsonSchema } from '../../schema/schema.js';
import { type NameRules, toWireName } from '../tool-names.js';

const KEYED_BY_PROPERTY = ['properties', 'dependentSchemas', 'dependentRequired', 'dependencies'];

/** The properties of one schema that a service knows by another name, such as `filter[state]`. */
export class PropertyNames {
  readonly #toWire = new Map<string, string>();
  readonly #fromWire = new Map<string, string>();

  constructor(private readonly rules: NameRules) {}

  get areChanged(): boolean {
    return this.#toWire.size > 0;
  }

  /** Renames the properties that this node itself mentions. */
  rewrite(node: JsonSchema): JsonSchema {
    const renameList = (list: unknown): unknown =>
      Array.isArray(list) ? list.map((name) => this.#rename(String(name))) : list;
    const copy = { ...node };
    if (node.required) copy.required = renameList(node.required);
    for (const keyword of KEYED_BY_PROPERTY) {
      const byName = node[keyword];
      if (!isRecord(byName)) continue;
      const entries = Object.entries(byName).map(([name, each]) => [this.#rename(name), renameList(each)]);
      copy[keyword] = Object.fromEntries(entries);
    }
    return copy;
  }

  toWire(input: unknown): unknown {
    return renameKeys(input, this.#toWire);
  }

  fromWire(args: unknown): unknown {
    return renameKeys(args, this.#fromWire);
  }

  #rename(name: string): string {
    const wireName = toWireName(name, this.rules);
    if (wireName !== name) {
      this.#toWire.set(name, wireName);
      this.#fromWire.set(wireName, name);
    }
    return wireName;
  }
}

/** A mapped name ends in a digest of the real one, so it means the same at any depth. */
function renameKeys(value: unknown, names: Map<string, string>): unknown {
  if (names.size === 0) return value;
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, names));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [names.get(key) ?? key, renameKeys(field, names)]),
  );
}
