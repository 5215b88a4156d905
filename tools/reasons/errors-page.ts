import { readFileSync } from 'node:fs';

export const CATALOGUE = 'functions/kit/common/reasons.ts';
export const PAGE = 'docs/errors.md';

export interface Area {
  title: string;
  reasons: { reason: string; meaning: string }[];
}

const INTRODUCTION = `# Errors

To act on an error, compare its \`reason\`. Reasons are stable, and messages may be reworded.

| Where you are | Read |
|---|---|
| In a flow or tool | \`error.reason\` of a \`RekindleError\` |
| In an app, when a request is refused | \`error.reason\` of a \`RequestError\`, or \`details.reason\` [on the wire](protocol.md#errors) |
| In an app, when a run has failed | \`reply.error.reason\` |

The type \`Reason\` holds those below, and a later release may add more. Your own \`RekindleError\` may give any reason.
Without one, it gets its status as callables spell it, such as \`not-found\`.
`;

export function readAreas(): Area[] {
  const areas = readFileSync(CATALOGUE, 'utf8').matchAll(
    /^\/\*\* (.+) \*\/\ninterface \w+ \{([\s\S]*?)^\}/gm,
  );
  return [...areas].map(([, title = '', body = '']) => ({
    title,
    reasons: [...body.matchAll(/(?:\/\*\* (.+) \*\/\s+)?^ {2}'?([\w-]+)'?: true;/gm)].map(
      ([, meaning = '', reason = '']) => ({ reason, meaning }),
    ),
  }));
}

export function errorsPage(): string {
  const sections = readAreas().map(({ title, reasons }) => {
    const rows = reasons.map(({ reason, meaning }) => `| \`${reason}\` | ${meaning.replace(/\.$/, '')} |\n`);
    return `## ${title}\n\n| Reason | Meaning |\n|---|---|\n${rows.join('')}`;
  });
  return [INTRODUCTION, ...sections, `<!-- Made by \`npm run reasons\` from ${CATALOGUE} -->\n`].join('\n');
}
