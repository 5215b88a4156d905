import { expect, test } from 'vitest';
import { inOwnTurn } from '../../../functions/kit/common/pacer.js';

test('heavy jobs that wait together each hand their result over before the next begins, even after one throws', async () => {
  const seen: string[] = [];
  const job = (name: string) =>
    inOwnTurn(() => {
      seen.push(`${name} runs`);
      setImmediate(() => seen.push('others run'));
      if (name === 'b') throw new Error('b');
      return name;
    }).then(
      (result) => seen.push(`${result} is used`),
      (error) => seen.push(`${error.message} failed`),
    );
  await Promise.all(['a', 'b', 'c'].map(job));
  expect(seen.join(', ')).toBe(
    'a runs, others run, a is used, b runs, others run, b failed, c runs, others run, c is used',
  );
});
