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
const LIVE_PATH = ['databases', ID, 'documents', 'rekindleLive', ID, 'rekindleLiveThreads', ID];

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
export function checkRules(
  { root, databases }: Project,
  database = DEFAULT_DATABASE,
  isLive = false,
): Finding[] {
  const rulesFile = databases.get(database)?.rulesFile;
  if (!rulesFile) {
    return [
      warning(
        'rules',
        `firebase.json names no rules file for the database ${database}. Make sure that no live rule matches rekindleUsers.`,
      ),
    ];
  }
  const file = relative(root, rulesFile);
  const statements = findStatements(readText(rulesFile));
  const findings = statements.flatMap((statement) => {
    const problem = problemOf(statement, isLive);
    return problem ? error('rules', `${file}:${statement.line} ${problem}`) : [];
  });
  if (!isLive || statements.some((statement) => reaches(statement, 'rekindleLive', [LIVE_PATH])))
    return findings;
  const rule =
    'match /rekindleLive/{uid}/rekindleLiveThreads/{threadId} { allow read: if request.auth != null && request.auth.uid == uid; }';
  return [...findings, warning('rules', `A flow is live, but ${file} lets nobody listen. Add: ${rule}`)];
}

/** What follows one `allow`, and the whole path of the blocks around it. */
interface Statement {
  text: string;
  path: string[];
  line: number;
}

function problemOf(statement: Statement, isLive: boolean): string | undefined {
  if (reaches(statement, 'rekindleUsers', KIT_PATHS))
    return "can give clients access to rekindleUsers. Narrow it to your own collections, or add a condition such as collection != 'rekindleUsers'.";
  const concernsLive = isLive || statement.path.includes('rekindleLive');
  if (concernsLive && reaches(statement, 'rekindleLive', [LIVE_PATH]) && !isOwnersRead(statement))
    return "can let clients write to rekindleLive, or read other users' threads there. Allow only `read`, if request.auth.uid == uid; or add a condition such as collection != 'rekindleLive'.";
  return undefined;
}

function reaches(statement: Statement, collection: string, paths: string[][]): boolean {
  const excludes = new RegExp(String.raw`^(false|\w+(\[0\])?\s*!=\s*['"]${collection}['"])$`);
  return paths.some((path) => matches(statement.path, path)) && !requires(statement, excludes);
}

function isOwnersRead(statement: Statement): boolean {
  const [, uid] = /^\{(\w+)\}$/.exec(statement.path[LIVE_PATH.indexOf('rekindleLive') + 1] ?? '') ?? [];
  const isOwner = new RegExp(
    String.raw`^(request\.auth\.uid\s*==\s*${uid}|${uid}\s*==\s*request\.auth\.uid)$`,
  );
  return (
    uid !== undefined && /^(\s*(read|get|list)\s*,?)+:/.test(statement.text) && requires(statement, isOwner)
  );
}

function findStatements(rules: string): Statement[] {
  const code = rules.replace(STRING_OR_COMMENT, (text, string) => string ?? text.replace(/[^\n]/g, ' '));
  const blocks: string[][] = [];
  const statements: Statement[] = [];
  for (const { groups = {}, index } of code.matchAll(TOKEN)) {
    if (groups.path || groups.open) blocks.push(groups.path?.split('/').slice(1) ?? []);
    if (groups.close) blocks.pop();
    if (groups.allow)
      statements.push({
        text: groups.allow,
        path: blocks.flat(),
        line: code.slice(0, index).split('\n').length,
      });
  }
  return statements;
}

/** True only when the condition plainly fails unless a term like `term` holds, whatever else it asks. */
function requires({ text }: Statement, term: RegExp): boolean {
  let condition = /:\s*if\b(.*)/s.exec(text)?.[1] ?? 'true';
  const group = /\([^()]*\)/g;
  while (condition.match(group)) condition = condition.replace(group, '…');
  const isTerm = (each: string): boolean => term.test(each.trim());
  return !condition.includes('?') && condition.split('||').every((branch) => branch.split('&&').some(isTerm));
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
