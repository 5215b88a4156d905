import { expect, onTestFinished, test } from 'vitest';
import { readProject } from '../../tools/project/project.js';
import { announceStack, findRunningStack } from '../../tools/start/running-stack.js';
import { folder } from '../support/cli.js';

test('commands still find the newer of two stacks when the older one stops', () => {
  const { root, remove } = folder({
    'firebase.json': { functions: { source: 'functions' } },
    'functions/package.json': { dependencies: { rekindle: '*' } },
  });
  const [older, newer] = [folder(), folder()];
  for (const cleanUp of [remove, older.remove, newer.remove]) onTestFinished(cleanUp);
  const project = readProject(root);
  const stopOlder = announceStack(project, { dir: older.root, env: {} });
  const stopNewer = announceStack(project, { dir: newer.root, env: {} });

  stopOlder();
  expect(findRunningStack(project)?.dir).toBe(newer.root);
  stopNewer();
  expect(findRunningStack(project)).toBeUndefined();
});
