import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Allowance, measureJson, parseJson } from '../../../functions/kit/common/allowance.js';
import { toJson } from '../../../functions/kit/common/to-json.js';

const children = (value) => (typeof value === 'object' && value !== null ? Object.values(value) : undefined);
const entriesOf = (value) => (children(value) ?? []).reduce((sum, child) => sum + 1 + entriesOf(child), 0);
const depthOf = (value) => (children(value) ? 1 + Math.max(0, ...children(value).map(depthOf)) : 0);

test('a value has the same entries as text, however it is spaced, and in memory', () => {
  const awkward = fc.string({ unit: fc.constantFrom(...'\\",[]{}: a') });
  const values = fc.oneof(fc.jsonValue(), fc.dictionary(awkward, fc.array(awkward)));
  fc.assert(
    fc.property(values, fc.constantFrom(0, 2, '\t'), (value, indent) => {
      const allowance = new Allowance();
      toJson(value, 'It', allowance);
      expect(allowance.entries).toBe(entriesOf(value));
      expect(measureJson(JSON.stringify(value, null, indent))).toEqual({
        entries: entriesOf(value),
        depth: depthOf(value),
      });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('many tiny objects are refused though their bytes fit', () => {
  const room = () => new Allowance({ maxBytes: 1000, maxEntries: 3 });
  expect(parseJson('[{}, {}, {}]', 'It', room())).toEqual([{}, {}, {}]);
  expect(() => parseJson('[{},{},{},{}]', 'It', room())).toThrow('It has more than 3 fields and list items.');
  expect(() => toJson([{}, {}, {}, {}], 'It', room())).toThrow('It has more than 3 fields and list items.');
});

test('text is refused for its size or depth before it is parsed', () => {
  expect(() => parseJson('é'.repeat(6), 'It', new Allowance({ maxBytes: 10 }))).toThrow('larger than 10');
  expect(() => parseJson('['.repeat(129), 'It', new Allowance())).toThrow('more than 128 levels');
});

test('pieces that share an allowance are limited by their total', () => {
  const allowance = new Allowance({ maxEntries: 3 });
  parseJson('[1, 2]', 'The stream', allowance);
  expect(() => toJson([3, 4], 'The stream', allowance)).toThrow('The stream has more than 3');
});
