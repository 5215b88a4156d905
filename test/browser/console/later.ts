import { expect, test } from 'vitest';
import { button, field, openAs, press, screenshot, sees } from './harness.js';

test('a sleep is skipped, an event is sent, and a wait is timed out', async () => {
  const page = await openAs('hana');
  await field(page, 'Flow').selectOption('render');
  await field(page, 'scene').fill('dawn');
  await press(page, 'Run');
  await press(page, 'Skip night');

  await button(page, 'Send rendered').waitFor();
  await screenshot(page, 'waiting');
  await press(page, 'Send rendered');
  await field(page, 'Data').fill('{"frames": 24}');
  await press(page, 'Send');
  await press(page, 'Skip reviewed');
  await sees(page, /"frames": 24.*none came/s);
  expect(await page.getByRole('region', { name: 'Going on later' }).count()).toBe(0);
});
