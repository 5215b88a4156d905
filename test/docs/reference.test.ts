import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { apiPage, PAGE } from '../../tools/reference/api-page.js';
import { readReference, type Topic } from '../../tools/reference/read-reference.js';

let topics: Topic[];
beforeAll(() => {
  topics = readReference();
});

test('the API reference is what `npm run reference` makes', () => {
  expect(readFileSync(PAGE, 'utf8')).toBe(apiPage(topics));
});

test('every exported name, and every member of an exported type, has a doc comment', () => {
  const all = topics.flatMap(({ declarations, members }) => [...declarations, ...members]);
  expect(all).toContainEqual(expect.objectContaining({ name: 'leaseSeconds' }));
  expect(all.filter(({ comment }) => !comment).map(({ place }) => place)).toEqual([]);
});

test('every exported function, and every method of `ai`, has an example', () => {
  const functions = topics.filter(({ isFunction }) => isFunction);
  const methods = topics
    .filter(({ name }) => /^(Rekindle|Prompts)$/.test(name))
    .flatMap(({ members }) => members);
  const all = [...functions.map(({ name, declarations }) => ({ ...declarations[0], name })), ...methods];
  expect(all.map(({ name }) => name)).toEqual(expect.arrayContaining(['onCallFlow', 'generate']));
  expect(all.filter(({ example }) => !example).map(({ name }) => name)).toEqual([]);
});
