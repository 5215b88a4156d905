import { webUrl } from '../documents/fields.js';
import { asList, asNode, asString, type Node } from './node.js';

/** The first full URL among the servers of the first node that has one, HTTPS before HTTP. */
export function firstServer(...nodes: Node[]): string | undefined {
  for (const node of nodes) {
    const urls = asList(node.servers).slice(0, 20).map(asNode).map(withDefaults);
    const full = urls.filter((url) => webUrl.safeParse(url).success);
    if (full.length > 0) return full.find((url) => url.startsWith('https:')) ?? full[0];
  }
  return undefined;
}

function withDefaults({ url, variables }: Node): string {
  const fill = (whole: string, name: string): string =>
    asString(asNode(asNode(variables)[name]).default ?? whole, 256);
  return asString(url, 2049)
    .replace(/^\/\//, 'https://')
    .replace(/\{([^{}]*)\}/g, fill);
}
