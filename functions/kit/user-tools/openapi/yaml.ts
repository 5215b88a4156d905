import { type CST, LineCounter, Parser } from 'yaml';
import { type Allowance, MAX_DEPTH, tooDeep } from '../../common/allowance.js';
import { invalidDocument } from './node.js';
import { lenientLexer } from './yaml-lexer.js';
import { ValueBuilder } from './yaml-values.js';

const TOKENS_PER_SLICE = 2000;
const CHARACTERS_PER_TOKEN = 32;
/** For what can only be read whole: a text, a list in brackets, a run of comments. */
const MAX_TOKEN_LENGTH = 512 * 1024;
const MAX_HELD_TOKENS = 25_000;

/**
 * Reads YAML a slice at a time. The library's `parse` holds the process for seconds over a few megabytes, with a
 * syntax tree of 30 times their size. So finished items are taken off its parser as it goes, and become plain values.
 * An alias gives the same object again: whatever walks the result must count its own steps.
 */
export async function parseYaml(text: string, allowance: Allowance, pace: () => unknown): Promise<unknown> {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const parser = new Parser(lines.addNewLine);
  const builder = new ValueBuilder(lines, allowance);
  const finished: CST.Token[] = [];
  const tooLong = (): Error =>
    invalidDocument(
      `has a text, a list in brackets or a run of comments that is too long for YAML, on line ${lines.lineStarts.length}.`,
    );
  let work = 0;
  for (const lexeme of lenientLexer().lex(text)) {
    if (lexeme.length > MAX_TOKEN_LENGTH) throw tooLong();
    finished.push(...parser.next(lexeme));
    if (parser.stack.length > 2 * MAX_DEPTH) throw tooDeep('document: it');
    work += 1 + lexeme.length / CHARACTERS_PER_TOKEN;
    if (work < TOKENS_PER_SLICE) continue;
    work = 0;
    for (const open of parser.stack) builder.takeFinishedItems(open);
    if (weightOf([finished, parser.stack]) > MAX_HELD_TOKENS) throw tooLong();
    await pace();
  }
  return builder.build([...finished, ...parser.end()]);
}

/** The tokens in a part of the syntax tree, a long one counting as several. */
function weightOf(part: unknown): number {
  if (typeof part === 'string') return part.length / CHARACTERS_PER_TOKEN;
  if (typeof part !== 'object' || part === null) return 0;
  let weight = 'source' in part ? 1 : 0;
  for (const [key, each] of Object.entries(part)) if (key !== 'type') weight += weightOf(each);
  return weight;
}
