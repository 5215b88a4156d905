import { expect, onTestFinished, test } from 'vitest';
import { readProject } from '../../tools/project/project.js';
import { allowingHosts } from '../../tools/start/tool-hosts.js';
import { folder } from '../support/cli.js';

test('npm start allows the hosts in functions/.env beside its sample shop', () => {
  const { root, remove } = folder({
    'firebase.json': { functions: { source: 'functions' } },
    'functions/package.json': { main: 'lib/index.js', dependencies: { rekindle: '*' } },
    'functions/.env': 'ALLOWED_TOOL_HOSTS=api.example.com,*.example.org\n',
  });
  onTestFinished(remove);
  expect(allowingHosts(readProject(root), '127.0.0.1:9')).toEqual({
    ALLOWED_TOOL_HOSTS: 'api.example.com,*.example.org,127.0.0.1:9',
  });
});
