import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { repository } from './stack.js';

export const tsx = [process.execPath, '--import', join(repository, 'node_modules/tsx/dist/loader.mjs')];
export const rekindleFromSource = [...tsx, join(repository, 'tools/cli/main.ts')];

/** Starts a command as a person would from a terminal, with no model key. */
export function launch(command: string[], cwd: string, env: NodeJS.ProcessEnv = {}) {
  const noKey = { GEMINI_API_KEY: '', GOOGLE_API_KEY: '', GOOGLE_GENAI_API_KEY: '' };
  const child = spawn(command[0]!, command.slice(1), {
    cwd,
    env: { ...process.env, ...noKey, TSX_TSCONFIG_PATH: join(repository, 'tsconfig.json'), ...env },
  });
  const printed = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (printed.stdout += data));
  child.stderr.on('data', (data) => (printed.stderr += data));
  const result = once(child, 'close').then(([code]) => ({ code: code as number, ...printed }));
  return {
    child,
    printed,
    result,
    async waitFor(text: string) {
      const all = () => printed.stdout + printed.stderr;
      await vi.waitUntil(() => all().includes(text) || child.exitCode !== null, { timeout: 280_000 });
      expect(all()).toContain(text);
    },
    stop() {
      child.kill('SIGINT');
      return result;
    },
  };
}

export function run(command: string[], cwd: string, env?: NodeJS.ProcessEnv) {
  return launch(command, cwd, env).result;
}

/** A temporary folder that holds `files`. An object is written as JSON. */
export function folder(files: Record<string, string | object> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'rekindle test ')));
  const write = (file: string, content: string | object) => {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  };
  for (const [file, content] of Object.entries(files)) write(file, content);
  const read = (file: string) => readFileSync(join(root, file), 'utf8');
  return {
    root,
    write,
    read,
    json: (file: string) => JSON.parse(read(file)),
    remove: () => rm(root, { recursive: true, force: true }),
  };
}

export type Folder = ReturnType<typeof folder>;
