import { relative } from 'node:path';
import { readText } from '../../project/json-file.js';
import { DEFAULT_DATABASE, type Project } from '../../project/project.js';
import { error, type Finding, warning } from './finding.js';

/** Stands for any id. */
const ID = '*';
const USER = ['databases', ID, 'documents', 'rekindleUsers', ID];
const KIT_PATHS = [
  USER,
  ...['rekindleThreads', 'rekindleTools', 'rekindleSecrets', 'rekindleBudgets'].map((name) => [
    ...USER,
    name,
    ID,
  ]),
  [...USER, 'rekindleThreads', ID, 'rekindleSegments', ID],
];

const STRING = String.raw`'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"`;
const STRING_OR_COMMENT = new RegExp(String.raw`(${STRING})|//.*|/\*[^]*?\*/`, 'g');
const TOKEN = new RegExp(
  [
    STRING,
    String.raw`\bmatch\s+(?<path>(?:/(?:\{[^}]*\}|[^\s/{]+))+)\s*\{`,
    // The semicolon is optional, so a statement also ends where the next thing starts.
    String.raw`\ballow\s(?<allow>(?:${STRING}|(?!(?<![./])\b(?:allow|match|function)\s)[^;}])*)`,
    '(?<open>\\{)',
    '(?<close>\\})',
  ].join('|'),
  'g',
);

/** Rules add up, so any one that matches the kit's documents lets clients forge approvals and tools. */
export function checkRules({ root, databases }: Project, database = DEFAULT_DATABASE): Finding[] {
  const rulesFile = databases.get(database)?.rulesFile;
  if (!rulesFile) {
    return [
      warning(
        'rules',
        `firebase.json names no rules file for the database ${database}. Make sure that no live rule matches rekindleUsers.`,
      ),
    ];
  }
  const fix = "Narrow it to your own collections, or add a condition such as collection != 'rekindleUsers'.";
  return findOpenings(readText(rulesFile)).map((line) =>
    error('rules', `${relative(root, rulesFile)}:${line} can give clients access to rekindleUsers. ${fix}`),
  );
}

function findOpenings(rules: string): number[] {
  const code = rules.replace(STRING_OR_COMMENT, (text, string) => string ?? text.replace(/[^\n]/g, ' '));
  const blocks: string[][] = [];
  const lines: number[] = [];
  for (const { groups = {}, index } of code.matchAll(TOKEN)) {
    if (groups.path || groups.open) blocks.push(groups.path?.split('/').slice(1) ?? []);
    if (groups.close) blocks.pop();
    if (
      groups.allow &&
      !excludesKit(groups.allow) &&
      KIT_PATHS.some((path) => matches(blocks.flat(), path))
    ) {
      lines.push(code.slice(0, index).split('\n').length);
    }
  }
  return lines;
}

/** True only when the condition plainly fails for the kit's documents, whatever else it asks. */
function excludesKit(statement: string): boolean {
  let condition = /:\s*if\b(.*)/s.exec(statement)?.[1] ?? 'true';
  const group = /\([^()]*\)/g;
  while (condition.match(group)) condition = condition.replace(group, '…');
  const fails = (term: string): boolean =>
    /^(false|\w+(\[0\])?\s*!=\s*['"]rekindleUsers['"])$/.test(term.trim());
  return !condition.includes('?') && condition.split('||').every((branch) => branch.split('&&').some(fails));
}

function matches([segment, ...pattern]: string[], path: string[]): boolean {
  if (segment === undefined) return path.length === 0;
  if (segment.includes('**')) {
    return [...path, ''].some((_, skipped) => matches(pattern, path.slice(skipped)));
  }
  const [name, ...rest] = path;
  return (
    name !== undefined &&
    (segment.startsWith('{') || name === ID || name === segment) &&
    matches(pattern, rest)
  );
}
