/** HTML's names for ASCII punctuation, of which keys and passwords are made. */
const ENTITIES = new Map(
  `excl! quot" num# dollar$ percnt% amp& apos' lpar( rpar) ast* plus+ comma, period. sol/ colon: semi; lt< equals= gt>
  quest? commat@ lbrack[ lsqb[ bsol\\ rbrack] rsqb] hat^ lowbar_ grave\` lbrace{ lcub{ vert| verbar| rbrace} rcub}`
    .split(/\s+/)
    .map((entry) => [`&${entry.slice(0, -1)};`, entry.slice(-1)]),
);
const ENTITY = /&(?:#x[\da-f]{1,6}|#\d{1,7}|[a-z]{2,6});/iy;
/** What follows a backslash, and what the two stand for. */
const AFTER_BACKSLASH = new Map([...`!"#$%&'()*+,-./:;<=>?@[\\]^_\`{|}~`].map((each) => [each, each]))
  .set('n', '\n')
  .set('r', '\r')
  .set('t', '\t');

export interface Unescaped {
  text: string;
  /** Where each of its characters begins in the original, and then the original's length. */
  origins: Uint32Array;
}

type Escape = [codePoint: number, length: number];

/**
 * Undoes one layer of the escapes of URLs, HTML and JSON, in any mix. Undefined if there are none.
 * It is a plain loop because a response may hold a million, and `replace` would take a second over them.
 */
export function unescapeOnce(text: string): Unescaped | undefined {
  if (!/[%&\\]/.test(text)) return undefined;
  const units = Buffer.allocUnsafe(2 * text.length);
  const origins = new Uint32Array(text.length + 1);
  let count = 0;
  const add = (unit: number, origin: number): void => {
    units[2 * count] = unit;
    units[2 * count + 1] = unit >> 8;
    origins[count++] = origin;
  };
  for (let at = 0; at < text.length; ) {
    const found = escapeAt(text, at);
    const code = found ? found[0] : text.charCodeAt(at);
    if (code > 0xffff) add(0xd7c0 + (code >> 10), at);
    add(code > 0xffff ? 0xdc00 + (code & 0x3ff) : code, at);
    at += found ? found[1] : 1;
  }
  origins[count] = text.length;
  return count === text.length ? undefined : { text: units.toString('utf16le', 0, 2 * count), origins };
}

function escapeAt(text: string, at: number): Escape | undefined {
  const kind = text[at];
  if (kind === '%') return percentEscape(text, at);
  if (kind === '&') return entity(text, at);
  if (kind !== '\\') return undefined;
  const next = text.charAt(at + 1);
  const digits = next === 'u' ? 4 : next === 'x' ? 2 : 0;
  const code = digits ? hexAt(text, at + 2, digits) : AFTER_BACKSLASH.get(next)?.charCodeAt(0);
  return code === undefined ? undefined : [code, 2 + digits];
}

/** The bytes of one character in UTF-8, or else one byte as Latin-1. */
function percentEscape(text: string, at: number): Escape | undefined {
  const first = hexAt(text, at + 1, 2);
  if (first === undefined) return undefined;
  const bytes = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 1;
  let code = bytes === 1 ? first : first & (0x7f >> bytes);
  for (let next = at + 3; next < at + 3 * bytes; next += 3) {
    const byte = text[next] === '%' ? hexAt(text, next + 1, 2) : undefined;
    if (byte === undefined || byte >> 6 !== 2) return [first, 3];
    code = (code << 6) | (byte & 0x3f);
  }
  return [code, 3 * bytes];
}

function entity(text: string, at: number): Escape | undefined {
  ENTITY.lastIndex = at;
  if (!ENTITY.test(text)) return undefined;
  const whole = text.slice(at, ENTITY.lastIndex);
  const code =
    whole[1] === '#' ? Number(`0${whole.slice(2, -1)}`) : ENTITIES.get(whole.toLowerCase())?.charCodeAt(0);
  return code === undefined ? undefined : [code, whole.length];
}

function hexAt(text: string, at: number, digits: number): number | undefined {
  let value = 0;
  for (let next = at; next < at + digits; next++) {
    const code = text.charCodeAt(next);
    const letter = code | 0x20;
    if (code >= 0x30 && code <= 0x39) value = 16 * value + code - 0x30;
    else if (letter >= 0x61 && letter <= 0x66) value = 16 * value + letter - 0x57;
    else return undefined;
  }
  return value;
}
