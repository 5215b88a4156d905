import { join } from 'node:path';
import type { Command } from 'commander';
import { buildFunctions } from '../build/functions.js';
import { deployedEnv, type Project } from '../project/project.js';
import { findRunningStack, type RunningStack } from '../start/running-stack.js';
import { ToolError } from '../tool-error.js';
import { currentProject } from './current-project.js';
import { type App, loadApp } from './load-app.js';

const MADE_WITH = { flows: 'onCallFlow', userTools: 'onCallUserTools' };

/**
 * Loads the app with the owner's rights, for the live project that --project names or else the local stack.
 * With `rebuild`, it is the code as it stands even if the stack still serves an older build.
 */
export async function connectApp(
  command: Command,
  { rebuild = false } = {},
): Promise<App & { projectId: string }> {
  const project = currentProject(command);
  const { codebase } = project;
  const target = targetOf(project, command.optsWithGlobals().project);
  const dir = rebuild ? codebase.dir : target.dir;
  if (dir === codebase.dir) await buildFunctions(codebase);
  // Prompt files are found from the working directory, as they are in Cloud Functions.
  process.chdir(dir);
  const app = await loadApp(join(dir, codebase.package.main), target.env);
  return { ...app, projectId: String(target.env.GCLOUD_PROJECT) };
}

type Kind = keyof typeof MADE_WITH;

/** The app's exports of one kind, of which there must be some. */
export function exportsOf<K extends Kind>(app: App, kind: K): App[K] {
  if (app[kind].size === 0) throw new ToolError(`The app exports no function made with ${MADE_WITH[kind]}.`);
  return app[kind];
}

/** The app's exports of one kind, or the one that --function names. */
export async function openApp<K extends Kind>(command: Command, kind: K): Promise<App[K]> {
  const handles = exportsOf(await connectApp(command), kind);
  const only: string | undefined = command.optsWithGlobals().function;
  const names = [...handles.keys()];
  if (only && !handles.has(only)) throw new ToolError(`--function must be one of: ${names.join(', ')}.`);
  for (const name of names) if (only && name !== only) handles.delete(name);
  return handles;
}

function targetOf(project: Project, idOrAlias: string | undefined): RunningStack {
  const { aliases, codebase } = project;
  const projectId = idOrAlias && (aliases[idOrAlias] ?? idOrAlias);
  const stack = findRunningStack(project);
  if (stack && (!projectId || projectId === stack.env.GCLOUD_PROJECT)) return stack;
  if (!projectId) {
    throw new ToolError('The local stack is not running. Start it with "rekindle dev", or pass --project.');
  }
  if (projectId.startsWith('demo-') && !process.env.FIRESTORE_EMULATOR_HOST) {
    throw new ToolError(
      `"${projectId}" exists only on the emulators. Leave out --project to use the local stack.`,
    );
  }
  // .secret.local is for the emulators. A live project's secrets come from this process's environment.
  const env = {
    ...deployedEnv(project, projectId),
    GCLOUD_PROJECT: projectId,
    FIREBASE_CONFIG: JSON.stringify({ projectId }),
    ...(codebase.prefix && { REKINDLE_CODEBASE_PREFIX: codebase.prefix }),
  };
  return { dir: codebase.dir, env };
}
