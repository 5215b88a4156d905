import { exec } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Codebase } from '../project/project.js';
import { ToolError } from '../tool-error.js';

// Bundled CommonJS packages call require() for Node's own modules, which an ES module lacks.
const REQUIRE_SHIM =
  "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);";

const CHUNKS = 'chunks';

/** Builds a functions folder: by bundling its entry if it names one, or else by its own build script. */
export async function buildFunctions({ dir, package: manifest }: Codebase): Promise<void> {
  if (manifest.rekindle) {
    const { rekindle, main, dependencies } = manifest;
    await bundle(resolve(dir, rekindle.entry), resolve(dir, main), Object.keys(dependencies));
  } else if (manifest.scripts.build) {
    await promisify(exec)('npm run build', { cwd: dir }).catch(({ stdout, stderr }) => {
      throw new ToolError(`The build failed in ${dir}:\n${stdout}${stderr}`);
    });
  }
}

/**
 * Bundles `entry` with all that it imports except `installed`, the packages that Cloud Functions will
 * install. What is imported lazily goes to a chunk of its own, so a cold start does not parse it.
 */
async function bundle(entry: string, main: string, installed: string[]): Promise<void> {
  const esbuild = await import('esbuild').catch(() => {
    throw new ToolError('Bundling needs esbuild. Run: npm install -D esbuild');
  });
  const outdir = dirname(main);
  const { outputFiles } = await esbuild
    .build({
      entryPoints: { [basename(main, '.js')]: entry },
      outdir,
      chunkNames: `${CHUNKS}/[name]-[hash]`,
      bundle: true,
      splitting: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      external: installed,
      banner: { js: REQUIRE_SHIM },
      sourcemap: true,
      sourcesContent: false,
      inject: [join(import.meta.dirname, 'runtime/map-stacks.ts')],
      logLevel: 'silent',
      write: false,
    })
    .catch((error: Error) => {
      throw new ToolError(error.message);
    });

  // Only a build that succeeded replaces the last one. Another command may be loading the same build just
  // now, so a file that is right already is left alone.
  const chunks = join(outdir, CHUNKS);
  mkdirSync(chunks, { recursive: true });
  for (const { path, contents } of outputFiles) {
    if (!existsSync(path) || !readFileSync(path).equals(contents)) writeFileSync(path, contents);
  }
  const current = new Set(outputFiles.map(({ path }) => basename(path)));
  for (const name of readdirSync(chunks)) if (!current.has(name)) rmSync(join(chunks, name), { force: true });
}
