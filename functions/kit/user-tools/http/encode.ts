import { randomId } from '../../common/ids.js';
import { isRecord } from '../../common/json.js';
import { stringifyExact } from '../exact-json.js';
import type { Body, Parameter } from './endpoint.js';
import { asText } from './url-template.js';

export type Pair = [name: string, value: string];
type Format = Pick<Parameter, 'style' | 'explode'>;

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|' };

/** By default a list repeats its name, and an object becomes `name[key]`, as most servers read them. */
export function pairsOf(name: string, value: unknown, format: Format = {}): Pair[] {
  const { style = 'deepObject', explode = true } = format;
  if (value === null || value === undefined) return [];
  if (typeof value !== 'object' || style === 'json') return [[name, asText(value)]];
  if (!explode && style !== 'deepObject') {
    const parts = Array.isArray(value) ? value : Object.entries(value).flat();
    return parts.length === 0 ? [] : [[name, parts.map(asText).join(DELIMITERS[style] ?? ',')]];
  }
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => pairsOf(isRecord(item) ? `${name}[${index}]` : name, item));
  }
  return Object.entries(value).flatMap(([key, field]) =>
    pairsOf(style === 'deepObject' ? `${name}[${key}]` : key, field),
  );
}

export function headerText(value: unknown, { style, explode }: Format = {}): string {
  if (style === 'json') return asText(value);
  if (!isRecord(value)) return [value].flat().map(asText).join(',');
  const separator = style === 'simple' && explode ? '=' : ',';
  return Object.entries(value)
    .map((pair) => pair.map(asText).join(separator))
    .join(',');
}

export function encodePairs(pairs: Pair[], separator = '&'): string {
  return pairs.map((pair) => pair.map(encodeURIComponent).join('=')).join(separator);
}

export function encodeBody(body: Body, content: unknown): { contentType: string; text: string } {
  const { encoding, contentType, styles = {} } = body;
  if (encoding === 'json')
    return { contentType: contentType ?? 'application/json', text: stringifyExact(content) };
  if (encoding === 'text') return { contentType: contentType ?? 'text/plain', text: asText(content) };
  const pairs = Object.entries(isRecord(content) ? content : {}).flatMap(([name, value]) => {
    if (!body.styles) return pairsOf(name, value);
    if (Object.hasOwn(styles, name)) return pairsOf(name, value, styles[name]);
    return [value].flat().flatMap((item) => pairsOf(name, item, { style: 'json' }));
  });
  if (encoding === 'form')
    return { contentType: 'application/x-www-form-urlencoded', text: encodePairs(pairs) };
  const boundary = randomId();
  const parts = pairs.map(([name, value]) => {
    const quoted = name.replace(/["\\\r\n]/g, encodeURIComponent);
    return `--${boundary}\r\nContent-Disposition: form-data; name="${quoted}"\r\n\r\n${value}\r\n`;
  });
  return {
    contentType: `multipart/form-data; boundary=${boundary}`,
    text: `${parts.join('')}--${boundary}--\r\n`,
  };
}
