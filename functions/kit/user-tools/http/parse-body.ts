import { MAX_DEPTH } from '../../common/allowance.js';
import type { Json } from '../../common/json.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON where the text is JSON, whatever its label, and otherwise the text itself. */
export function parseBody(text: string, contentType = ''): Json {
  if (!contentType.includes('json') && !/^\s*[{[]/.test(text)) return text;
  try {
    const value: Json = JSON.parse(text);
    if (!fits(value, MAX_DEPTH)) return text;
    return /\d{16}/.test(text) ? JSON.parse(quoteLongIntegers(text)) : value;
  } catch {
    return text;
  }
}

function fits(value: Json, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth > 1 && (Array.isArray(value) ? value : Object.values(value)).every((item) => fits(item, depth - 1))
  );
}

/** As a number, a 64-bit id would be rounded to the id of something else. */
function quoteLongIntegers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
}
