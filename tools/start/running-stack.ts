import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Variables } from '../project/env-file.js';
import { readJson } from '../project/json-file.js';
import type { Project } from '../project/project.js';

/** How another process on this machine can run the code that the local stack serves. */
export interface RunningStack {
  dir: string;
  env: Variables;
}

// The environment holds secrets, so it stays in the stack's private folder. The project only points there.
const ENV_FILE = '.rekindle-env.json';
const pointerFile = (project: Project): string => join(project.root, '.firebase/rekindle-dev.json');

const readPointer = (project: Project): { dir: string; pid: number } | undefined =>
  readJson(pointerFile(project), z.object({ dir: z.string(), pid: z.number() }));

/** Lets other commands find this stack, in place of any older one. Returns a function that undoes that. */
export function announceStack(project: Project, { dir, env }: RunningStack): () => void {
  const pointer = pointerFile(project);
  writeFileSync(join(dir, ENV_FILE), JSON.stringify(env), { mode: 0o600 });
  mkdirSync(dirname(pointer), { recursive: true });
  writeFileSync(pointer, JSON.stringify({ dir, pid: process.pid }));
  return () => {
    if (readPointer(project)?.dir === dir) rmSync(pointer, { force: true });
  };
}

export function findRunningStack(project: Project): RunningStack | undefined {
  const pointer = readPointer(project);
  if (!pointer || !isAlive(pointer.pid)) return undefined;
  const env = readJson(join(pointer.dir, ENV_FILE), z.record(z.string(), z.string()));
  return env && { dir: pointer.dir, env };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
