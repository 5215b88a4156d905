import { relative, resolve } from 'node:path';
import { type Checker, SymbolFlags, type Symbol as TsSymbol, type Type, TypeFlags } from 'typescript/sync';
import { type Export, isForeign, readEntryPoints } from '../api-report/entry-points.js';

/** One declaration, as its source has it. An overloaded function has several. */
export interface Declaration {
  /** `file:line` */
  place: string;
  signature: string;
  comment: string;
  example?: string;
}

export interface Member extends Declaration {
  name: string;
}

export interface Topic {
  /** The entry points that export it. */
  entries: string[];
  name: string;
  isFunction: boolean;
  declarations: Declaration[];
  members: Member[];
  /** The exported types that describe its other members. */
  sharesWith: string[];
}

/** Every exported name with its doc comment, and the members of those that are types. */
export function readReference(): Topic[] {
  return readEntryPoints(resolve('tsconfig.json'), (exports, checker) => {
    const own = exports.filter(
      ({ symbol }, at) =>
        exports.findIndex((other) => other.symbol === symbol) === at && isDescribed(symbol, checker),
    );
    const members = new Map(own.map(({ symbol }) => [symbol, membersOf(symbol, checker)]));
    const homes = homesOf(own, members);
    return own.map((exported) => {
      const { name, symbol } = exported;
      const all = members.get(symbol) ?? [];
      const homeOf = (member: Member): Export => homes.get(keyOf(member)) ?? exported;
      const elsewhere = all.map(homeOf).filter((home) => home.symbol !== symbol);
      return {
        entries: exports.filter((other) => other.symbol === symbol).map(({ entry }) => entry),
        name,
        isFunction: Boolean(symbol.flags & (SymbolFlags.Function | SymbolFlags.Variable)),
        declarations: declarationsOf(symbol),
        members: all.filter((member) => homeOf(member).symbol === symbol),
        sharesWith: [...new Set(elsewhere.map((home) => home.name))],
      };
    });
  });
}

const keyOf = ({ place, name }: Member): string => `${place} ${name}`;

/** A member that several types share is described once: under the type that declares it, or else the smallest. */
function homesOf(exports: Export[], members: Map<TsSymbol, Member[]>): Map<string, Export> {
  const homes = new Map<string, Export>();
  const size = ({ symbol }: Export): number => members.get(symbol)?.length ?? 0;
  for (const exported of exports.toSorted((a, b) => size(a) - size(b))) {
    const source = declarationsOf(exported.symbol)[0]?.signature ?? '';
    for (const member of members.get(exported.symbol) ?? []) {
      if (!homes.has(keyOf(member)) || source.includes(member.signature)) homes.set(keyOf(member), exported);
    }
  }
  return homes;
}

function isDescribed(symbol: TsSymbol, checker: Checker): boolean {
  return !isForeign(symbol) && !symbol.getJsDocTags(checker).some(({ name }) => name === 'internal');
}

function membersOf(symbol: TsSymbol, checker: Checker): Member[] {
  if (!(symbol.flags & SymbolFlags.Type)) return [];
  const type: Type = checker.getDeclaredTypeOfSymbol(symbol);
  // A union is shown as it is written.
  if (type.isUnionType() || !(type.flags & TypeFlags.StructuredType)) return [];
  return type
    .getProperties()
    .filter((member) => !/^(#|__|~)/.test(member.name) && isDescribed(member, checker))
    .flatMap((member) => declarationsOf(member).map((declaration) => ({ name: member.name, ...declaration })))
    .filter(({ signature }) => !/\?: (undefined|never)$/.test(signature));
}

function declarationsOf({ declarations }: TsSymbol): Declaration[] {
  const all = declarations.flatMap((handle) => {
    const node = handle.resolve();
    if (!node) return [];
    const { fileName, text } = node.getSourceFile();
    const before = text.slice(0, node.getStart());
    // A signature ends where a function's body, or a variable's value, begins.
    const { body, initializer } = node as { body?: { pos: number }; initializer?: { pos: number } };
    const signature = text
      .slice(before.length, (body ?? initializer)?.pos ?? node.end)
      .replace(/^export |[;,]$| =$/g, '');
    const place = `${relative('.', fileName)}:${before.split('\n').length}`;
    return { place, signature, isImplementation: Boolean(body), ...commentEnding(before) };
  });
  const hasOverloads = all.some((each) => each.isImplementation) && all.length > 1;
  return all.filter((each) => !(hasOverloads && each.isImplementation));
}

/** The doc comment that `source` ends with. */
function commentEnding(source: string): Pick<Declaration, 'comment' | 'example'> {
  const [, block = ''] =
    /^\/\*\*((?:(?!\*\/)[\s\S])*)\*\/\s*(?:export const )?$/.exec(source.slice(source.lastIndexOf('/**'))) ??
    [];
  const [comment = '', example] = block.replace(/^ *\* ?/gm, '').split('@example');
  return { comment: comment.trim(), example: example?.trim() };
}
