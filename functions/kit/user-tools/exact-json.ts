import { type Allowance, parseJson } from '../common/allowance.js';
import { randomId } from '../common/ids.js';
import type { Json } from '../common/json.js';

// JavaScript rounds an integer past 2^53, which turns one record's id into another's. Inside the kit such an
// integer is text, and only on its way out is it a bigint. Node 22 could use JSON.rawJSON and a reviver's source.

/** Written so that a string of any length is passed over without recursion. */
const QUOTE_ESCAPE_OR_NUMBER = /"|\\.|-?\d[\d.eE+-]*/g;

/** Whether this is the text of an integer that a number cannot be trusted to hold. */
export function isLongInteger(value: unknown): value is string {
  return typeof value === 'string' && /^-?[1-9]\d{15,}$/.test(value) && !Number.isSafeInteger(Number(value));
}

/** Puts quotes around each long integer of a JSON text. */
export function quoteLongIntegers(json: string): string {
  if (!/(?:^|[:,[])\s*-?\d{16}/.test(json)) return json;
  let inString = false;
  return json.replace(QUOTE_ESCAPE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isLongInteger(token) ? `"${token}"` : token;
  });
}

/** Like `parseJson`, but a long integer becomes text. */
export function parseExactJson(text: string, what: string, allowance: Allowance): Json {
  const value = parseJson(text, what, allowance);
  const quoted = quoteLongIntegers(text);
  return quoted === text ? value : JSON.parse(quoted);
}

/** Like `JSON.stringify`, but a bigint is written as a number, with every digit. */
export function stringifyExact(value: unknown): string {
  if (typeof value !== 'object') return typeof value === 'bigint' ? String(value) : JSON.stringify(value);
  let mark = '';
  const json = JSON.stringify(value, (_key, field: unknown) => {
    if (typeof field !== 'bigint') return field;
    mark ||= randomId();
    return mark + field;
  });
  return mark ? json.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1') : json;
}
