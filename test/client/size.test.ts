import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test("the client is under 5 kB gzipped, and needs only Firebase's SDK", async () => {
  const { outputFiles, metafile } = await build({
    entryPoints: ['client/index.ts'],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    external: ['firebase/functions'],
    metafile: true,
    write: false,
  });

  expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(5000);
  expect(Object.keys(metafile.inputs).filter((path) => !path.startsWith('client/'))).toEqual([
    'functions/kit/protocol/reserved-keys.ts',
  ]);
});
