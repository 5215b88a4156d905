import { expect, test } from 'vitest';
import { simulate } from './simulate.js';

test('every guarantee holds after each event of 1,000 schedules', { timeout: 600_000 }, async () => {
  const { happened, failure } = await simulate('schedules', 1000);

  expect(failure && `Seed ${failure.seed}: ${failure.violation}`).toBeUndefined();
  const troubles = ['crash', 'freeze', 'takeover', 'late result', 'uncertain interrupt', 'reply cancelled'];
  for (const trouble of [...troubles, 'commit stored and failed', 'commit stored and refused']) {
    expect(happened[trouble], trouble).toBeGreaterThan(50);
  }
});

test('a seed always plays the same schedule', async () => {
  expect(await simulate('schedules', 30, { firstSeed: 7 })).toEqual(
    await simulate('schedules', 30, { firstSeed: 7 }),
  );
});

test.each([
  {
    safeguard: 'the lease check',
    file: /state\/run\.ts$/,
    code: / && run\.lease\.fence === fence/,
    replacement: '',
    violation: /^3: a worker without the lease/,
  },
  {
    safeguard: 'the started record',
    file: /live-call\.ts$/,
    code: /pass\.record\(\{ type: 'started'.*/,
    replacement: '',
    violation: /^1: .* before it was recorded as started/,
  },
  {
    safeguard: 'asking about an unknown outcome',
    file: /plan-call\.ts$/,
    code: /lastAttempt && !lastAttempt\.rerunApproved/,
    replacement: 'false',
    violation: /^2: .* took effect twice/,
  },
  {
    safeguard: "an approval's fingerprint",
    file: /plan-call\.ts$/,
    code: /cleared\.fingerprint !== undefined/,
    replacement: 'false',
    violation: /^4: no approval covers/,
  },
  {
    safeguard: 'closing a started call as unknown',
    file: /transcript\.ts$/,
    code: /if \(started\)/,
    replacement: 'if (false)',
    violation: /^6: .* took effect, but the history/,
  },
  {
    safeguard: 'the watchdog',
    file: /watchdog\.ts$/,
    code: /this\.#armed \?\?= .*/,
    replacement: '',
    violation: /^7: /,
  },
])('the simulation fails without $safeguard', { timeout: 600_000 }, async ({ violation, ...sabotage }) => {
  const { failure } = await simulate('schedules', 1000, { sabotage });

  expect(failure?.violation).toMatch(violation);
});
