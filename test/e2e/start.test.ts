import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startGeminiStandIn } from '../../tools/gemini-stand-in/index.js';
import { folder, launch, rekindleFromSource, run, tsx } from '../support/cli.js';
import { generatedProject } from '../support/generated-project.js';
import { repository } from '../support/stack.js';

const start = [...tsx, 'tools/start/main.ts', '--free-ports'];

function processes() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

function descendants(of: number, all = processes()): number[] {
  return all.filter(({ parent }) => parent === of).flatMap(({ pid }) => [pid, ...descendants(pid, all)]);
}

const stillRunning = (pids: number[]) => processes().filter(({ pid }) => pids.includes(pid));

test('--once holds the conversation, says that the stand-in answers, and exits', async () => {
  const { code, stdout, stderr } = await run([...start, '--once'], repository);

  expect(code, stderr).toBe(0);
  expect(stdout).toContain('the stand-in is answering');
  expect(stdout).toMatch(/Paused +orderGroceries\(.*oat milk.*Orders at the shop: 0\.\n +User +Approved\./);
  expect(stdout.match(/Received POST \/orders.*/g)).toEqual([
    expect.stringContaining('"item":"oat milk","quantity":2'),
  ]);
  expect(stdout).toMatch(/Assistant +\S/);
}, 300_000);

test('with GEMINI_API_KEY set, the functions get that key', async () => {
  const gemini = await startGeminiStandIn();
  onTestFinished(gemini.close);
  const env = { GEMINI_API_KEY: ' my-key\n', GEMINI_BASE_URL: gemini.baseUrl };

  const { code, stdout, stderr } = await run([...start, '--once'], repository, env);

  expect(code, stderr).toBe(0);
  expect(stdout).toContain('Gemini is answering');
  expect(gemini.requests.map(({ apiKey }) => apiKey)).toEqual(['my-key', 'my-key']);
}, 300_000);

test.each(['SIGINT', 'SIGKILL'] as const)(
  '%s leaves no process behind',
  async (signal) => {
    // With no emulator given, it starts Java too.
    const temporary = folder();
    onTestFinished(temporary.remove);
    const ownFirestore = signal === 'SIGINT' && { FIRESTORE_EMULATOR_HOST: '' };
    const stack = launch(start, repository, { TMPDIR: temporary.root, ...ownFirestore });
    onTestFinished(async () => void (await stack.stop()));
    await stack.waitFor('Press Ctrl-C');
    const started = descendants(stack.child.pid!);
    expect(started.length).toBeGreaterThan(3);

    stack.child.kill(signal);

    expect((await stack.result).code).toBe(signal === 'SIGINT' ? 0 : null);
    await expect.poll(() => stillRunning(started), { timeout: 30_000, interval: 250 }).toEqual([]);
  },
  300_000,
);

test('ending npm ends the stack that it started', async () => {
  const npm = launch(['npm', 'start', '--', '--free-ports'], repository);
  await npm.waitFor('Building the functions');
  await expect.poll(() => descendants(npm.child.pid!).length, { timeout: 120_000 }).toBeGreaterThan(3);
  const started = descendants(npm.child.pid!);

  npm.child.kill('SIGTERM');

  await expect.poll(() => stillRunning(started), { timeout: 60_000, interval: 250 }).toEqual([]);
}, 300_000);

test('missing Java gets one clear message', async () => {
  const { code, stderr } = await run(start, repository, { FIRESTORE_EMULATOR_HOST: '', PATH: '' });
  expect(code).toBe(1);
  expect(stderr.trim().split('\n').slice(1)).toEqual([
    expect.stringMatching(/needs Java \d+ or later.*no Java/),
  ]);
});

test('a busy port gets one clear message', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  const project = generatedProject();
  onTestFinished(project.remove);
  onTestFinished(() => void server.close());
  project.write('firebase.json', { ...project.json('firebase.json'), emulators: { functions: { port } } });

  const { code, stderr } = await run([...rekindleFromSource, 'dev'], project.root);

  expect(code).toBe(1);
  expect(stderr.trim().split('\n').slice(1)).toEqual([
    expect.stringContaining(`Port ${port} (functions) is in use`),
  ]);
});
