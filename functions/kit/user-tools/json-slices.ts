import { closingQuote, MAX_DEPTH } from '../common/allowance.js';

const SLICE_LENGTH = 64 * 1024;

type Pace = () => unknown;

/**
 * `JSON.parse`, a slice at a time: a large object or list is cut at its commas. Throws a `SyntaxError`.
 * `checkWidth` is told how many fields such an object has so far, and may throw.
 */
export async function parseJsonInSlices(
  given: string,
  pace: Pace,
  checkWidth?: (fields: number) => void,
  depth = 0,
): Promise<unknown> {
  const text = given.trim();
  const brackets = text.charAt(0) + text.slice(-1);
  const isList = brackets === '[]';
  if (text.length <= SLICE_LENGTH || !(isList || brackets === '{}')) return JSON.parse(text);
  if (depth > MAX_DEPTH) throw new SyntaxError('Nested too deeply.');

  const parts: object[] = [];
  for await (const run of runsOf(text.slice(1, -1), pace)) {
    if (run.length <= SLICE_LENGTH) parts.push(JSON.parse(isList ? `[${run}]` : `{${run}}`));
    else if (isList) parts.push([await parseJsonInSlices(run, pace, checkWidth, depth + 1)]);
    else {
      const colon = run.indexOf(':', closingQuote(run, run.indexOf('"')));
      const [key = ''] = Object.keys(JSON.parse(`{${run.slice(0, colon + 1)}0}`));
      parts.push({ [key]: await parseJsonInSlices(run.slice(colon + 1), pace, checkWidth, depth + 1) });
    }
    await pace();
  }
  if (isList) return ([] as unknown[]).concat(...parts);
  const fields: [string, unknown][] = [];
  for (const part of parts) {
    fields.push(...Object.entries(part));
    checkWidth?.(fields.length);
  }
  return Object.fromEntries(fields);
}

/** Runs of whole members, with the commas between them. A run that is longer than a slice is one member. */
async function* runsOf(members: string, pace: Pace): AsyncIterable<string> {
  let start = 0;
  let lastComma = -1;
  let level = 0;
  for (let at = 0, steps = 0; at <= members.length; at++) {
    if (++steps % SLICE_LENGTH === 0) await pace();
    const character = members[at];
    if (character === '"') at = Math.min(closingQuote(members, at), members.length - 1);
    else if (character === '{' || character === '[') level++;
    else if (character === '}' || character === ']') level--;
    else if (at === members.length || (character === ',' && level === 0)) {
      if (at - start > SLICE_LENGTH && lastComma > start) {
        yield members.slice(start, lastComma);
        start = lastComma + 1;
      }
      lastComma = at;
    }
  }
  yield members.slice(start);
}
