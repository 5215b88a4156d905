import { isRecord } from '../../../functions/kit/common/json.js';

// OpenAPI's table of parameter styles, written apart from the kit's so that mistakes cannot cancel out.

export interface Sampled {
  name: string;
  value: unknown;
  in?: string;
  style?: string;
  explode?: boolean;
}

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|' };

/** In a query or a form. */
export function expectedPairs({
  name,
  value,
  style = 'form',
  explode = style === 'form',
}: Sampled): string[][] {
  if (style === 'json') return [[name, JSON.stringify(value)]];
  if (style === 'deepObject') return bracketed(name, value);
  if (isRecord(value) && explode) return Object.entries(value).map(([key, field]) => [key, text(field)]);
  return explode
    ? items(value).map((item) => [name, item])
    : [[name, items(value).join(DELIMITERS[style] ?? ',')]];
}

/** OpenAPI defines only `name[key]`. Deeper values and lists are as Stripe, Rails and PHP read them. */
function bracketed(name: string, value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [[name, text(value)]];
  return Object.entries(value).flatMap(([key, field]) =>
    bracketed(Array.isArray(value) && typeof field !== 'object' ? `${name}[]` : `${name}[${key}]`, field),
  );
}

/** In a path or a header. */
export function expectedText({ name, value, style = 'simple', explode = false }: Sampled): string {
  if (style === 'json') return JSON.stringify(value);
  if (style === 'matrix') {
    return expectedPairs({ name, value, explode })
      .map((pair) => `;${pair.join('=')}`)
      .join('');
  }
  const parts =
    explode && isRecord(value) ? Object.entries(value).map((pair) => pair.join('=')) : items(value);
  return style === 'label' ? `.${parts.join(explode ? '.' : ',')}` : parts.join(',');
}

function items(value: unknown): string[] {
  return (isRecord(value) ? Object.entries(value) : [value]).flat().map(text);
}

function text(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}
