import { resolve } from 'node:path';
import { API, type Checker, SymbolFlags, type Symbol as TsSymbol } from 'typescript/sync';

export interface Export {
  /** Where a program imports it from, such as `rekindle/firebase`. */
  entry: string;
  name: string;
  /** What the name stands for, past any re-exports. */
  symbol: TsSymbol;
}

/** Gives `read` all that is exported by the entry points that a tsconfig's `paths` name. */
export function readEntryPoints<T>(tsconfig: string, read: (exports: Export[], checker: Checker) => T): T {
  const api = new API();
  try {
    const project = api.createSnapshot({ openProjects: [tsconfig] }).getConfiguredProject(tsconfig);
    if (!project) throw new Error(`${tsconfig} could not be opened.`);
    const { checker, program } = project;
    const exports = Object.entries(program.getCompilerOptions().paths ?? {}).flatMap(
      ([entry, [file = '']]) => {
        const module = checker.getSymbolOfSourceFile(resolve(tsconfig, '..', file));
        return (module ? checker.getExportsOfModule(module) : []).map((exported) => ({
          entry,
          name: exported.name,
          symbol: exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported,
        }));
      },
    );
    return read(exports, checker);
  } finally {
    api.close();
  }
}

/** Whether a dependency, or the language, declares it. */
export function isForeign({ declarations }: TsSymbol): boolean {
  return declarations.length > 0 && declarations.every(({ path }) => /node_modules|^bundled:/.test(path));
}
