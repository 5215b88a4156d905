import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import required from '../../../firestore.indexes.json' with { type: 'json' };
import { initProject } from '../../../tools/cli/init.js';
import { folder, rekindleFromSource, run } from '../../support/cli.js';

function project(files?: Parameters<typeof folder>[0]) {
  const made = folder(files);
  onTestFinished(made.remove);
  return { ...made, init: (...args: string[]) => run([...rekindleFromSource, 'init', ...args], made.root) };
}

const ownIndex = {
  collectionGroup: 'posts',
  queryScope: 'COLLECTION',
  fields: [{ fieldPath: 'a', order: 'ASCENDING' }],
};

test('an empty folder becomes a project, and a second init changes nothing', async () => {
  const { init, json } = project();
  const first = await init('app', '--json');

  expect(first.code).toBe(0);
  expect(JSON.parse(first.stdout).created).toEqual(
    expect.arrayContaining(['firebase.json', '.firebaserc', 'firestore.rules', 'functions/app/index.ts']),
  );
  expect(json('app/firebase.json')).toMatchObject({
    functions: [{ source: 'functions', runtime: 'nodejs24', ignore: expect.arrayContaining(['*.local']) }],
    firestore: { rules: 'firestore.rules', indexes: 'firestore.indexes.json' },
  });
  expect(JSON.parse((await init('app', '--json')).stdout)).toMatchObject({ created: [], updated: [] });
});

test('an existing project keeps its functions, rules, indexes, versions and comments', async () => {
  const own = {
    '.firebaserc': '{"projects": {"default": "my-shop"}}',
    'db/shop.rules': 'my rules',
    'functions/index.js': 'exports.mine = 1;',
    'functions/package.json': '{"main": "index.js"}',
  };
  const { init, read, json } = project({
    ...own,
    'firebase.json':
      '\uFEFF{\r\n\t"hosting": {"public": "www"},\r\n\t"functions": {"source": "functions"},\r\n' +
      '\t"firestore": {"rules": "db/shop.rules", "indexes": "db/indexes.json"}\r\n}',
    'db/indexes.json': `{\n  // Needed by the feed.\n  "indexes": [${JSON.stringify(ownIndex)}]\n}`,
    'package.json': { devDependencies: { esbuild: '0.25.0', rekindle: 'file:rekindle.tgz' } },
    '.gitignore': 'node_modules/\nsecret.txt',
  });

  expect((await init()).code).toBe(0);

  for (const [file, content] of Object.entries(own)) expect(read(file)).toBe(content);
  expect(json('firebase.json')).toMatchObject({
    hosting: { public: 'www' },
    functions: [{ source: 'functions' }, { source: 'rekindle', codebase: 'rekindle' }],
    firestore: { rules: 'db/shop.rules', indexes: 'db/indexes.json' },
  });
  expect(read('db/indexes.json')).toContain('// Needed by the feed.');
  const { indexes, fieldOverrides } = JSON.parse(read('db/indexes.json').replace(/\/\/.*/, ''));
  expect(indexes).toEqual([ownIndex, ...required.indexes]);
  expect(fieldOverrides).toContainEqual(
    expect.objectContaining({ collectionGroup: 'rekindleThreads', ttl: true }),
  );
  expect(json('package.json').devDependencies).toMatchObject({
    esbuild: '0.25.0',
    'firebase-tools': expect.any(String),
  });
  expect(read('.gitignore')).toBe('node_modules/\nsecret.txt\n.firebase\n');
});

test('a project whose rules live in the Firebase console gets no rules file to replace them', async () => {
  const { init, json, root } = project({ 'firebase.json': { hosting: { public: 'www' } } });
  expect((await init()).stdout).toContain('If a live project has its own');
  expect(json('firebase.json').firestore).toEqual({ indexes: 'firestore.indexes.json' });
  expect(existsSync(join(root, 'firestore.rules'))).toBe(false);
});

test.each([
  ['names no indexes file', {}, {}],
  ['names one that is missing', { indexes: 'firestore.indexes.json' }, {}],
  ['has the blank file of a failed export', {}, { 'firestore.indexes.json': '\n' }],
])('a live project that %s is told to export its own indexes first', (_name, firestore, files) => {
  const { root, json, write } = project({
    '.firebaserc': { projects: { prod: 'my-shop' } },
    'firebase.json': { firestore },
    ...files,
  });

  const { created, updated, notes, next } = initProject(root);

  expect([...created, ...updated]).not.toContain('firestore.indexes.json');
  expect(json('firebase.json').firestore).toEqual(firestore);
  expect(notes).toEqual([expect.stringContaining('export')]);
  expect(next).toContain('npx firebase firestore:indexes > firestore.indexes.json');

  write('firestore.indexes.json', { indexes: [ownIndex], fieldOverrides: [] });
  expect(initProject(root).notes).toEqual([]);
  expect(json('firebase.json').firestore).toEqual({ indexes: 'firestore.indexes.json' });
  expect(json('firestore.indexes.json').indexes).toEqual([ownIndex, ...required.indexes]);
});

test('with several databases, the indexes go to the default one', async () => {
  const named = { database: 'archive', indexes: 'archive.json' };
  const { init, json } = project({ 'firebase.json': { firestore: [named] } });
  await init();
  expect(json('firebase.json').firestore).toEqual([
    named,
    { database: '(default)', indexes: 'firestore.indexes.json' },
  ]);
});

test('a broken file is named with its line, and nothing is written', async () => {
  const { init, root } = project({ 'package.json': '{\n  "name": "x"\n  "private": true\n}' });
  const { code, stderr } = await init();
  expect(code).toBe(1);
  expect(stderr).toMatch(/package\.json is not valid JSON: .* line 3\.\n$/);
  expect(readdirSync(root)).toEqual(['package.json']);
});

test('help exits with 0, wrong usage with 2, and a failure with 1', async () => {
  const { root } = project();
  const rekindle = (...args: string[]) => run([...rekindleFromSource, ...args], root);

  const help = await rekindle('--help');
  expect(help.code).toBe(0);
  for (const name of ['init', 'dev', 'check', 'tools', 'threads'])
    expect(help.stdout).toContain(`\n  ${name} `);
  expect((await rekindle('threads', 'answer', '--help')).code).toBe(0);
  expect(await rekindle('deploy')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unknown command'),
  });
  expect(await rekindle('tools', 'list')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--user'),
  });

  const failed = await rekindle('check', '--json');
  expect(failed.code).toBe(1);
  expect(JSON.parse(failed.stdout).error.message).toContain('rekindle init');
});
