import type { Declaration, Member, Topic } from './read-reference.js';

export const PAGE = 'docs/api.md';

const INTRODUCTION = `# API reference

Look up an export, an option or a default. The text is that of the doc comments, which your editor shows too. To learn
Rekindle, start with the [tutorial](tutorial.md). Error reasons are in [Errors](errors.md).

\`rekindle\` also exports \`z\`, which is Zod 4. Options that come from Firebase, such as \`region\`, are in Firebase's own reference.
`;

export function apiPage(topics: Topic[]): string {
  const entries = [...new Set(topics.map(({ entries }) => entries[0]))];
  const sections = entries.flatMap((entry) => {
    const own = topics
      .filter(({ entries }) => entries[0] === entry)
      .sort((a, b) => Number(b.isFunction) - Number(a.isFunction) || a.name.localeCompare(b.name, 'en'));
    return [`## \`import from '${entry}'\``, ...own.flatMap(describeTopic)];
  });
  return `${[INTRODUCTION.trim(), ...sections, '<!-- Made by `npm run reference` from the doc comments -->'].join('\n\n')}\n`;
}

function describeTopic({ name, entries, declarations, members, sharesWith }: Topic): string[] {
  const hasMembers = members.length + sharesWith.length > 0;
  const shared = sharesWith.map((other) => `[\`${other}\`](#${other.toLowerCase()})`);
  const others = entries.slice(1).map((entry) => `\`${entry}\``);
  return [
    `### ${name}`,
    ...declarations.flatMap((each) => [hasMembers ? '' : code(each.signature), ...explain(each)]),
    others.length > 0 ? `Also exported by ${others.join(' and ')}.` : '',
    shared.length > 0 ? `Its other members are under ${shared.join(' and ')}.` : '',
    members.map(describeMember).join('\n'),
  ].filter(Boolean);
}

function describeMember(member: Member): string {
  const signature = member.signature
    .replace(/\/\*\*[\s\S]*?\*\/|^((declare|override) )+/g, '')
    .replace(/\s+/g, ' ')
    .replace(/(?<=[(<]) |,? (?=[)>])/g, '');
  return `- \`${signature}\`  \n${explain(member)
    .join('\n\n')
    .replace(/^(?=.)/gm, '  ')}`;
}

function explain({ comment, example }: Declaration): string[] {
  return example ? [comment, code(example)] : [comment];
}

const code = (source: string): string => `\`\`\`ts\n${source}\n\`\`\``;
