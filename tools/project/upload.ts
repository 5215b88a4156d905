import { cpSync, existsSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { ToolError } from '../tool-error.js';
import { type Codebase, findUp } from './project.js';

/** Whether a deploy uploads this path of the functions folder, going by `ignore` in firebase.json. */
export function isUploaded(codebase: Codebase, path: string): boolean {
  if (path === codebase.dir) return true;
  const ignores = picomatch(codebase.ignore, { dot: true });
  const names = [basename(path), relative(codebase.dir, path).replaceAll(sep, '/')];
  return !names.some((name) => ignores(name)) && isUploaded(codebase, dirname(path));
}

/** Every file under `dir`, other than installed packages. */
export function listFiles(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true })
    .filter(({ name }) => name !== 'node_modules' && name !== '.git')
    .flatMap((entry) => (entry.isDirectory() ? listFiles(join(dir, entry.name)) : [join(dir, entry.name)]));
}

/**
 * Copies what a deploy would upload to `target`, links the installed packages in, and returns the copies' paths.
 * Given the paths of an `earlier` call, it removes those whose source has gone.
 */
export function stageUpload(codebase: Codebase, target: string, earlier = new Set<string>()): Set<string> {
  const installedIn = findUp(codebase.dir, 'node_modules/firebase-functions');
  if (!installedIn) {
    throw new ToolError(`firebase-functions is not installed for ${codebase.dir}. Run: npm install`);
  }

  const copies = new Set<string>();
  cpSync(codebase.dir, target, {
    recursive: true,
    dereference: true,
    filter(path, copy) {
      const isCopied = basename(path) !== 'node_modules' && isUploaded(codebase, path);
      if (isCopied) copies.add(copy);
      return isCopied;
    },
  });
  for (const path of earlier) if (!copies.has(path)) rmSync(path, { recursive: true, force: true });
  const link = join(target, 'node_modules');
  if (!existsSync(link)) symlinkSync(realpathSync(join(installedIn, 'node_modules')), link, 'junction');
  return copies;
}
