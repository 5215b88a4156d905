import { type Allowance, closingQuote, parseJson } from '../common/allowance.js';
import { randomId } from '../common/ids.js';
import type { Json } from '../common/json.js';
import { isLongInteger } from '../schema/long-integers.js';

// JavaScript rounds an integer past 2^53, which turns one record's id into another's. Inside the kit such an
// integer is text, and only on its way out is it a bigint. Node 22 could use JSON.rawJSON and a reviver's source.

/** Puts quotes around each long integer of a JSON text. */
export function quoteLongIntegers(json: string): string {
  if (!/(?:^|[:,[])\s*-?\d{16}/.test(json)) return json;
  const quoteOrNumber = /"|-?\d[\d.eE+-]*/g;
  const pieces: string[] = [];
  let from = 0;
  for (let found = quoteOrNumber.exec(json); found; found = quoteOrNumber.exec(json)) {
    if (found[0] === '"') quoteOrNumber.lastIndex = closingQuote(json, found.index) + 1;
    else if (isLongInteger(found[0])) {
      pieces.push(json.slice(from, found.index), found[0]);
      from = quoteOrNumber.lastIndex;
    }
  }
  return pieces.concat(json.slice(from)).join('"');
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
