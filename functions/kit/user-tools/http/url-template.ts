import { parseTemplate } from 'url-template';
import { invalidArgument, type RekindleError } from '../../common/errors.js';
import { isRecord } from '../../common/json.js';
import { stringifyExact } from '../exact-json.js';

/** The origin must end where no expansion could add to it. */
const ORIGIN = /^https?:\/\/[^/?#{}\\\s]+(?=$|[/?]|\{[/?])/i;
const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
const VARIABLE = /^([\p{L}\p{N}_$][\p{L}\p{N}_$.-]*)(?::\d{1,4}|\*)?$/u;

export interface Variable {
  name: string;
  operator: string;
  inPath: boolean;
  /** Whether a list gives `name=item` for each of its items. */
  repeatsName: boolean;
}

export function originOf(template: string): string {
  return ORIGIN.exec(template)?.[0] ?? '';
}

/** Whether the request would go to some other resource without this argument. */
export function isRequired({ operator, inPath }: Variable): boolean {
  return inPath && (operator === '' || operator === '+');
}

export function variablesOf(template: string): Variable[] {
  const queryStart = template.includes('?') ? template.indexOf('?') - 1 : template.length;
  const variables: Variable[] = [];
  for (let found = EXPRESSION.exec(template); found; found = EXPRESSION.exec(template)) {
    const [operator = '', list = ''] = [found[1], found[2]];
    for (const spec of list.split(',')) {
      const name = VARIABLE.exec(spec)?.[1] ?? '';
      const repeatsName = spec.endsWith('*') && /[;?&]/.test(operator);
      variables.push({ name, operator, inPath: found.index < queryStart, repeatsName });
    }
  }
  return variables;
}

export function templateProblem(template: string): string | undefined {
  const origin = originOf(template);
  if (!URL.canParse(origin)) {
    return 'must start with a literal origin, such as https://api.example.com/, with any {argument} after it';
  }
  if (/[{}]/.test(template.replace(EXPRESSION, '')) || variablesOf(template).some(({ name }) => !name)) {
    return 'must write each argument as {name}, in single braces and without spaces';
  }
  if (/[#\p{Cc}\p{Cs}]/u.test(template)) return 'must be on one line, and without a #fragment';
  return climbs(template) ? 'must not have "." or ".." in its path' : undefined;
}

export function expandUrl(template: string, input: Map<string, unknown>, multiSegment: string[] = []): URL {
  const values = Object.create(null);
  for (const variable of variablesOf(template)) {
    const given = flatten(input.get(variable.name));
    const value = multiSegment.includes(variable.name) ? encodeSegments(variable, given) : given;
    checkValue(variable, value);
    values[variable.name] = value;
  }
  const origin = originOf(template);
  const rest = parseTemplate(template.slice(origin.length)).expand(values);
  if (climbs(rest)) throw badArgument('An argument in the URL\'s path cannot be, or hold, "." or "..".');
  // A template with a literal query and a {?…} as well would have two question marks.
  const [path = '', ...queries] = rest.split('?');
  const url = new URL(origin);
  url.pathname = path;
  url.search = queries.filter(Boolean).join('&');
  return url;
}

/** Only the slashes keep their meaning, where `{+name}` by itself would pass on escapes and much else. */
function encodeSegments({ name }: Variable, value: unknown): string {
  const segments = (Array.isArray(value) ? value.join('/') : asText(value ?? '')).split('/');
  if (!segments.includes('')) return segments.map(encodeURIComponent).join('/');
  throw badArgument(
    `"${name}" is part of the URL's path, so it cannot be empty, nor can a part between slashes.`,
  );
}

function checkValue(variable: Variable, value: unknown): void {
  const { name, operator, inPath } = variable;
  const parts = typeof value === 'object' ? Object.entries(value ?? {}).flat() : [value ?? ''];
  const empty = parts.length === 0 || parts.includes('');
  if (empty && (isRequired(variable) || (inPath && value !== undefined))) {
    throw badArgument(`"${name}" is part of the URL's path, so it cannot be missing or empty.`);
  }
  if (operator === '+' && (inPath ? /[?#]/ : /[?#&]/).test(parts.join())) {
    throw badArgument(`"${name}" cannot add to the URL's query: remove "?", "#" and "&".`);
  }
}

/** Servers differ in how often they decode a path and in what ends a segment, so every reading counts. */
function climbs(url: string): boolean {
  const path = (url.split('?')[0] ?? '').replace(/%(?:25)*(2e|2f|5c|3b)/gi, (_escape, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  return /(^|[/\\])\.\.?($|[/\\;])/.test(path);
}

/** A template knows lists and maps of scalars only. */
function flatten(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asText);
  if (!isRecord(value)) return value === null || value === undefined ? undefined : asText(value);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, asText(field)]));
}

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : stringifyExact(value);
}

export function badArgument(message: string): RekindleError {
  return invalidArgument('bad-argument', message);
}
