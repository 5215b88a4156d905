import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

/** A safeguard to take out of a copy of the kit, to show that the simulation notices. */
export interface Sabotage {
  file: RegExp;
  code: RegExp;
  replacement: string;
}

const MACHINE = JSON.stringify(join(import.meta.dirname, 'machine.ts'));

/** Loads `entry` with a copy of the kit whose lazy imports and files take simulated time. */
export async function loadBundle(entry: string, sabotage?: Sabotage) {
  let isSabotaged = false;
  const setup = ({ onLoad }) =>
    onLoad({ filter: /functions[\\/]kit[\\/].*\.ts$/ }, async ({ path }) => {
      let source = await readFile(path, 'utf8');
      if (sabotage?.file.test(path) && sabotage.code.test(source)) {
        source = source.replace(sabotage.code, sabotage.replacement);
        isSabotaged = true;
      }
      source = source
        .replace(/(?<!typeof )\bimport\(('[^']+')\)/g, 'importSlowly($1, () => import($1))')
        .replace("'node:fs/promises'", MACHINE)
        // Simulated work takes no time, so the kit never needs to let other requests in.
        .replaceAll('performance.now()', '0');
      return { contents: `import { importSlowly } from ${MACHINE};${source}`, loader: 'ts' };
    });
  const folder = await mkdtemp(join(tmpdir(), 'rekindle-simulation-'));
  const outfile = join(folder, 'bundle.cjs');
  try {
    await build({
      entryPoints: [entry],
      outfile,
      bundle: true,
      platform: 'node',
      logLevel: 'error',
      plugins: [{ name: 'simulation', setup }],
    });
    if (sabotage && !isSabotaged) throw new Error(`No file ${sabotage.file} holds ${sabotage.code}.`);
    return createRequire(outfile)(outfile);
  } finally {
    await rm(folder, { recursive: true });
  }
}
