import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CATALOGUE, errorsPage, PAGE, readAreas } from '../../tools/reasons/errors-page.js';
import { compile } from '../support/compile.js';

const entries = readAreas().flatMap(({ reasons }) => reasons);
const listed = entries.map(({ reason }) => reason);
const source = ['functions/kit', 'client', 'tools/testing']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => file.endsWith('.ts') && file !== join(CATALOGUE))
  .map((file) => readFileSync(file, 'utf8'))
  .join('\n');

test('the errors page is what `npm run reasons` makes', () => {
  expect(readFileSync(PAGE, 'utf8')).toBe(errorsPage());
});

test('each reason is explained once, and the kit gives it', () => {
  expect(entries.filter(({ meaning }) => !meaning)).toEqual([]);
  expect(listed.filter((reason, at) => listed.indexOf(reason) < at)).toEqual([]);
  expect(listed.filter((reason) => !source.includes(`'${reason}'`))).toEqual([]);
});

// The compiler checks the kit's helpers. It cannot check the constructor, which owners may give any reason.
test('the kit gives and compares only listed reasons', () => {
  const used = [...source.matchAll(/(?:\breason:|\.reason [!=]==) '([a-z-]+)'/g)].map(([, reason]) => reason);
  expect(used.length).toBeGreaterThan(30);
  expect(used.filter((reason) => !listed.includes(reason))).toEqual([]);
});

test('`Reason` holds just the listed reasons, and an owner may still give any', async () => {
  const program = `
    import { type Reason, RekindleError } from 'rekindle';
    import type { Reply, RequestError } from 'rekindle/client';
    const all: Record<Reason, 1> = ${JSON.stringify(Object.fromEntries(listed.map((reason) => [reason, 1])))};
    declare const own: string, reply: Reply, refusal: RequestError;
    const error = new RekindleError({ status: 'ABORTED', message: '', reason: own });
    const reasons: (string | undefined)[] = [error.reason, reply.error?.reason, refusal.reason];
    if (error.reason === 'out-of-stock' || reply.error?.reason === 'out-of-stock') refusal.reason = own;`;
  expect(await compile({ 'reasons.ts': program })).toBe('');
}, 180_000);
