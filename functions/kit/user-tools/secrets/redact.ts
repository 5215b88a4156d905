import { RekindleError } from '../../common/errors.js';
import type { Json, JsonObject } from '../../common/json.js';
import { unescapeOnce } from './escapes.js';

export type Redact = (text: string) => string;

const LABEL = '[redacted]';
const ANCHOR_LENGTH = 24;
/** A URL inside HTML inside JSON is escaped three times over. */
const MAX_LAYERS = 3;
/** A shorter form of a secret would match by chance. */
const MIN_DERIVED_LENGTH = 8;

/** Removes secrets as they are and in base64, with any of their characters escaped for a URL, JSON or HTML. */
export function redactor(secrets: string[]): Redact {
  const forms = [...new Set(secrets.filter(Boolean).flatMap(formsOf).map(withoutPluses))];
  const shortest = Math.min(...forms.map(({ length }) => Math.min(length, ANCHOR_LENGTH)));
  return (text) => {
    const marks = text.length < shortest ? undefined : findSecrets(text, forms, MAX_LAYERS);
    return marks ? withoutMarked(text, marks) : text;
  };
}

/** What holds no secret is shared with `value`, so that a large response is not in memory twice. */
export function redactJson(value: Json, redact: Redact): Json {
  if (typeof value === 'string') return redact(value);
  if (typeof value === 'number') {
    const digits = String(value);
    return redact(digits) === digits ? value : redact(digits);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => redactJson(item, redact));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  const redacted: JsonObject = {};
  let isSame = true;
  for (const key in value) {
    const [name, field] = [redact(key), redactJson(value[key] as Json, redact)];
    isSame &&= name === key && field === value[key] && key !== '__proto__';
    if (key !== '__proto__') redacted[name] = field;
  }
  return isSame ? value : redacted;
}

export function redactError(error: unknown, redact: Redact): unknown {
  if (!(error instanceof RekindleError) || redact(error.message) === error.message) return error;
  const { status, reason, retryable } = error;
  return new RekindleError({ status, reason, retryable, message: redact(error.message) });
}

function formsOf(secret: string): string[] {
  // Unescaping a text also undoes whatever in the secret itself looks like an escape, so such a secret is
  // looked for in that state too, and as a server would most likely have written it.
  const once = unescapeOnce(secret)?.text ?? secret;
  const written =
    once === secret ? [] : [JSON.stringify(secret).slice(1, -1), secret.replaceAll('&', '&amp;')];
  const derived = [once, unescapeOnce(once)?.text ?? once, ...base64FormsOf(secret)];
  return [secret, ...written, ...derived.filter(({ length }) => length >= MIN_DERIVED_LENGTH)];
}

/** A form writes a space as a plus, and a server may read a plus as a space. */
function withoutPluses(text: string): string {
  return text.replaceAll('+', ' ');
}

/** Inside longer text, such as a whole header, a secret's base64 depends on where in a group of three it starts. */
function base64FormsOf(secret: string): string[] {
  return (['base64', 'base64url'] as const).flatMap((encoding) => [
    Buffer.from(secret).toString(encoding),
    ...[0, 1, 2].map((offset) => {
      const bytes = Buffer.from(' '.repeat(offset) + secret);
      return bytes.toString(encoding).slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
    }),
  ]);
}

/** Gives a mark for each character that belongs to a secret, or nothing if none does. */
function findSecrets(text: string, forms: string[], layers: number): Uint8Array | undefined {
  const plain = withoutPluses(text);
  const unescaped = layers > 0 ? unescapeOnce(text) : undefined;
  const inner = unescaped && findSecrets(unescaped.text, forms, layers - 1);
  const found = forms.filter((form) => plain.includes(form.slice(-ANCHOR_LENGTH)));
  if (!inner && found.length === 0) return undefined;
  const marks = new Uint8Array(text.length);
  for (const form of found) markForm(plain, form, marks);
  if (unescaped && inner) markOriginals(inner, unescaped.origins, marks);
  return marks;
}

/** Finds the form's end and extends backwards: a search for the whole of a long form can take quadratic time. */
function markForm(text: string, form: string, marks: Uint8Array): void {
  const anchor = form.slice(-ANCHOR_LENGTH);
  let from = 0;
  for (let at = text.indexOf(anchor); at !== -1; at = text.indexOf(anchor, from)) {
    let start = at;
    let unmatched = form.length - anchor.length;
    while (start > from && unmatched > 0 && text[start - 1] === form[unmatched - 1]) {
      start--;
      unmatched--;
    }
    from = at + anchor.length;
    marks.fill(1, start, from);
  }
}

function markOriginals(marks: Uint8Array, origins: Uint32Array, originals: Uint8Array): void {
  for (let at = 0; at < marks.length; at++) {
    if (marks[at])
      for (let from = origins[at] ?? 0; from < (origins[at + 1] ?? 0); from++) originals[from] = 1;
  }
}

function withoutMarked(text: string, marks: Uint8Array): string {
  const kept: string[] = [];
  let from = 0;
  for (let at = marks.indexOf(1); at !== -1; at = marks.indexOf(1, from)) {
    kept.push(text.slice(from, at));
    for (from = at; marks[from]; ) from++;
  }
  kept.push(text.slice(from));
  return kept.join(LABEL);
}
