import { pathToFileURL } from 'node:url';
import type { FlowHandle } from '../../functions/kit/firebase/flow-handle.js';
import type { TasksHandle } from '../../functions/kit/firebase/on-flow-tasks.js';
import type { UserTools } from '../../functions/kit/user-tools/user-tools.js';
import type { Endpoint } from '../project/discovery.js';
import type { Variables } from '../project/env-file.js';

/** What an app exports, by the name of each function, without the codebase's prefix. */
export interface App {
  flows: Map<string, FlowHandle>;
  userTools: Map<string, UserTools>;
  tasks: Map<string, TasksHandle>;
  endpoints: Map<string, Endpoint>;
}

/** Loads built functions for a command, with `env` added to this process's environment. */
export async function loadApp(main: string, env: Variables): Promise<App> {
  Object.assign(process.env, env);
  // Standard output is for the command's result.
  console.log = console.info = console.debug = console.error;
  return importApp(main);
}

/** Imports built functions. They hold their own copy of the kit, which is reached through symbols. */
export async function importApp(main: string): Promise<App> {
  // A CommonJS entry's exports are its `default`, which newer Node versions repeat as `module.exports`.
  const { default: commonJs, 'module.exports': _same, ...named } = await import(pathToFileURL(main).href);
  return appOf({ ...commonJs, ...named });
}

export function appOf(exports: object): App {
  const functions = deployedFunctions(exports);
  const handles = <Handle>(key: string | symbol): Map<string, Handle> =>
    new Map(
      functions
        .map(([name, fn]): [string, Handle] => [name, Reflect.get(fn, key)])
        .filter(([, handle]) => handle),
    );
  return {
    flows: handles(Symbol.for('rekindle.flow')),
    userTools: handles(Symbol.for('rekindle.userTools')),
    tasks: handles(Symbol.for('rekindle.tasks')),
    endpoints: handles('__endpoint'),
  };
}

/** Firebase deploys the function `chat` of an exported object `flows` as `flows-chat`. */
function deployedFunctions(group: object, prefix = ''): [string, object][] {
  return Object.entries(group).flatMap(([name, value]): [string, object][] => {
    if (typeof value === 'function') return [[prefix + name, value]];
    return typeof value === 'object' && value ? deployedFunctions(value, `${prefix}${name}-`) : [];
  });
}
