import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

async function bundle(entry: string) {
  const { outputFiles, metafile } = await build({
    entryPoints: { entry },
    outdir: 'unwritten',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    external: ['firebase/*', 'react'],
    metafile: true,
    write: false,
  });
  const loadedAtOnce = (path: string): string[] =>
    metafile.outputs[path]?.imports
      .filter(({ kind }) => kind === 'import-statement')
      .flatMap((each) => loadedAtOnce(each.path)) ?? [path];
  return {
    bytes: outputFiles.reduce((sum, { contents }) => sum + gzipSync(contents).length, 0),
    sources: Object.keys(metafile.inputs),
    packages: new Set(loadedAtOnce('unwritten/entry.js')),
  };
}

test("the client is under 5 kB gzipped, and needs only Firebase's SDK", async () => {
  const { bytes, sources } = await bundle('client/index.ts');
  expect(bytes).toBeLessThan(5000);
  expect(sources.filter((path) => !path.startsWith('client/'))).toEqual([
    'functions/kit/protocol/reserved-keys.ts',
  ]);
});

test("neither the client nor the hooks load Firestore's SDK until a thread is watched", async () => {
  expect((await bundle('client/index.ts')).packages).toEqual(new Set(['firebase/functions']));
  expect((await bundle('client/react/index.ts')).packages).toEqual(new Set(['firebase/functions', 'react']));
});
