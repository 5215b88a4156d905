import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { compile } from '../support/compile.js';

// The reference holds signatures and fragments, which are no programs.
const pages = ['README.md', ...readdirSync('docs').map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith('.md') && page !== 'docs/api.md',
);

/** Each sample keeps its line numbers, so an error points into its page. */
function samplesOf(page: string) {
  const text = readFileSync(page, 'utf8');
  return [...text.matchAll(/^ *```(tsx?|typescript)\b.*\n([\s\S]*?)^ *```/gm)].map(
    ({ 1: kind, 2: code, index }) => {
      const line = text.slice(0, index).split('\n').length;
      return [`${basename(page)}.${line}.${kind === 'tsx' ? 'tsx' : 'ts'}`, '\n'.repeat(line) + code];
    },
  );
}

test('every TypeScript sample in the README and the docs compiles', async () => {
  const samples = pages.flatMap(samplesOf);
  expect(samples.length).toBeGreaterThan(10);
  // A mistake on purpose shows that the compiler really ran, and that nothing else is wrong.
  const printed = await compile({
    ...Object.fromEntries(samples),
    'wrong.ts': "export const n: number = '';",
  });
  expect(printed.trim().split('\n')).toEqual([expect.stringMatching(/^wrong\.ts.*TS2322/)]);
}, 180_000);
