import { expect, test } from 'vitest';
import { simulate } from '../simulation/simulate.js';

const timeout = 600_000;

test('in 300 programs each step gets its own result, and each effect happens once', { timeout }, async () => {
  const { happened, failure } = await simulate('programs', 300);

  expect(failure && `Seed ${failure.seed}: ${failure.violation}`).toBeUndefined();
  const shapes = ['race', 'allSettled', 'try', 'loop', 'agent', 'stream', 'prompt', 'load', 'dawdle'];
  shapes.push('sleep', 'event', 'timeout', 'deadline', 'detached');
  const troubles = ['crash', 'reply running', 'failed with overloaded', 'failed with flow-changed'];
  troubles.push('start queued', 'task lost');
  for (const what of [...shapes.map((shape) => `a program with ${shape}`), ...troubles]) {
    expect(happened[what], what).toBeGreaterThan(2);
  }
});

test('a seed always plays the same program, in the same way', { timeout }, async () => {
  const play = () => simulate('programs', 15, { firstSeed: 7 });
  expect(await play()).toEqual(await play());
});

test.each([
  {
    safeguard: "steps' digests",
    file: /unclaimed-records\.ts$/,
    code: /digest: prompt\?\.messages .*/,
    replacement: 'digest: undefined,',
    violation: /^[18]: /,
  },
  {
    safeguard: 'the order of load() among steps',
    file: /replay-scope\.ts$/,
    code: /if \((isOrdered \|\| .*)\) \{/,
    replacement: 'if (!/read:#\\d+$$/.test(key) && ($1)) {',
    violation: /^[18]: |^A run failed/,
  },
])('some program fails without $safeguard', { timeout }, async ({ violation, ...sabotage }) => {
  const { failure } = await simulate('programs', 500, { sabotage });

  expect(failure?.violation).toMatch(violation);
});
