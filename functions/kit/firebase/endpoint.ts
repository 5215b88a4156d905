import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { failedPrecondition } from '../common/errors.js';
import { isRecord } from '../common/json.js';

/** An option of a deployed function may be a plain value, a parameter, or a marker for "the default". */
export function resolveOption<T extends string | number>(option: unknown): T | undefined {
  if (!isRecord(option)) return (option ?? undefined) as T | undefined;
  return typeof option.value === 'function' ? option.value() : undefined;
}

/** The name that `target` is deployed under: its name among the entry file's exports, after any prefix. */
export async function deployedName(target: unknown): Promise<string> {
  return [codebasePrefix(), await exportedName(target)].filter(Boolean).join('-');
}

/**
 * The `prefix` of the codebase in firebase.json. A function is not told it, but its service is named after
 * the prefix and its export. Elsewhere, as under the `rekindle` command, a variable gives it.
 */
function codebasePrefix(): string | undefined {
  const { REKINDLE_CODEBASE_PREFIX, K_SERVICE, FUNCTION_TARGET } = process.env;
  if (REKINDLE_CODEBASE_PREFIX || !K_SERVICE || !FUNCTION_TARGET) return REKINDLE_CODEBASE_PREFIX;
  const asServiceName = (name: string): string => name.toLowerCase().replace(/[._]/g, '-');
  const suffix = `-${asServiceName(FUNCTION_TARGET)}`;
  return asServiceName(K_SERVICE).endsWith(suffix) ? K_SERVICE.slice(0, -suffix.length) : undefined;
}

async function exportedName(target: unknown): Promise<string> {
  const manifest = resolve('package.json');
  const { main = 'index.js' } = JSON.parse(await readFile(manifest, 'utf8')) as { main?: string };
  const { default: commonJsExports, ...exports } = await import(
    pathToFileURL(createRequire(manifest).resolve(resolve(main))).href
  );
  const name = findIn({ ...commonJsExports, ...exports }, target);
  if (name) return name;
  throw failedPrecondition(
    'tasks-not-exported',
    `Export what onFlowTasks returns from ${main}, or give it a \`name\`.`,
  );
}

/** Firebase deploys an exported object as a group: `flows.tasks` becomes `flows-tasks`. */
function findIn(exports: Record<string, unknown>, target: unknown): string | undefined {
  for (const [name, value] of Object.entries(exports)) {
    if (value === target) return name;
    const inGroup = isRecord(value) && name !== 'module.exports' && findIn(value, target);
    if (inGroup) return `${name}-${inGroup}`;
  }
  return undefined;
}
