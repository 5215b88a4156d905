import { RekindleError } from '../../common/errors.js';
import type { Json, JsonObject } from '../../common/json.js';

export type Redact = (text: string) => string;

/** A noncharacter holds each place until the end, so that no secret is then found inside the label. */
const PLACE = '\uffff';
const ANCHOR_LENGTH = 24;

/** Removes secrets as they are, and as a server might echo them: in a URL, JSON, HTML or base64. */
export function redactor(secrets: string[]): Redact {
  const forms = [...new Set(secrets.flatMap(formsOf))].filter(Boolean).sort((a, b) => b.length - a.length);
  if (forms.length === 0) return (text) => text;
  const shortest = Math.min(forms.at(-1)?.length ?? 0, ANCHOR_LENGTH);
  return (text) =>
    text.length < shortest ? text : forms.reduce(remove, text).replaceAll(PLACE, '[redacted]');
}

export function redactJson(value: Json, redact: Redact): Json {
  if (typeof value === 'string') return redact(value);
  if (typeof value === 'number') {
    const digits = String(value);
    return redact(digits) === digits ? value : redact(digits);
  }
  if (Array.isArray(value)) return value.map((item) => redactJson(item, redact));
  if (typeof value !== 'object' || value === null) return value;
  const redacted: JsonObject = {};
  for (const key in value) {
    if (key !== '__proto__') redacted[redact(key)] = redactJson(value[key] as Json, redact);
  }
  return redacted;
}

export function redactError(error: unknown, redact: Redact): unknown {
  if (!(error instanceof RekindleError) || redact(error.message) === error.message) return error;
  const { status, reason, retryable } = error;
  return new RekindleError({ status, reason, retryable, message: redact(error.message) });
}

const HTML: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

function formsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const formEncoded = new URLSearchParams({ s: secret }).toString().slice(2);
  const urlForms = [formEncoded, encodeURIComponent(Buffer.from(secret).toString())];
  return [
    secret,
    json,
    json.replaceAll('/', '\\/'),
    secret.replace(/[&<>"']/g, (character) => HTML[character] ?? character),
    ...urlForms,
    ...urlForms.map((form) => form.replace(/%[\dA-F]{2}/g, (code) => code.toLowerCase())),
    // Short encodings would match by chance.
    ...base64FormsOf(secret).filter((form) => form.length >= 8),
  ];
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

/** Finds the form's end and extends backwards: a search for the whole of a long form can take quadratic time. */
function remove(text: string, form: string): string {
  const anchor = form.slice(-ANCHOR_LENGTH);
  let kept = '';
  let from = 0;
  for (let at = text.indexOf(anchor); at !== -1; at = text.indexOf(anchor, from)) {
    let start = at;
    let unmatched = form.length - anchor.length;
    while (start > from && unmatched > 0 && text[start - 1] === form[unmatched - 1]) {
      start--;
      unmatched--;
    }
    kept += text.slice(from, start) + PLACE;
    from = at + anchor.length;
  }
  return kept + text.slice(from);
}
