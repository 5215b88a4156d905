import type { JsonSchema } from '../../schema/schema.js';
import { asFlag, asNode, asString, type Node } from './node.js';

/** One operation's parameters and body, gathered as the properties of one object. */
export class Arguments {
  readonly #properties = new Map<string, unknown>();
  readonly #required = new Set<string>();

  has(name: string): boolean {
    return this.#properties.has(name);
  }

  /** Returns the argument's name: the wanted one, with `place` before it if that is taken. */
  add(wanted: string, place: string, schema: unknown, about: Node): string {
    let name = wanted;
    while (this.has(name)) name = `${place}_${name}`;
    const description = asString(about.description);
    this.#properties.set(name, description ? { ...asNode(schema), description } : schema);
    if (asFlag(about.required)) this.#required.add(name);
    return name;
  }

  toSchema(): JsonSchema {
    const required = this.#required.size > 0 && { required: [...this.#required] };
    return { type: 'object', properties: Object.fromEntries(this.#properties), ...required };
  }
}
