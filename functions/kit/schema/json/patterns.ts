const MAX_LENGTH = 2_000;
/** Classes with a `\p{…}` in them are large, and the engine emits each several times. */
const MAX_UNICODE_CLASSES = 2;
const MAX_UNICODE_PROPERTIES = 8;
const MAX_PATHS = 20_000;
/** How many alternatives the engine makes of a `\p{…}`, and of a class that takes any character. */
const UNICODE_CLASS_PATHS = 20;
const OPEN_CLASS_PATHS = 2;

/**
 * The pattern as Unicode mode accepts it, which is how the validator compiles it. Published schemas are
 * full of needless escapes such as `\_`, and of classes such as `[\w-.]`.
 */
export function toUnicodePattern(source: string): string | undefined {
  const mend = (): string =>
    source.replace(/(\\[wds])-|\\(.)/gis, (whole, set?: string, escaped = '') => {
      if (set) return `${set}\\x2d`;
      return /[a-z\d]/i.test(escaped) ? whole : `\\u{${escaped.charCodeAt(0).toString(16)}}`;
    });
  return parses(source) ? source : [mend()].find(parses);
}

function parses(source: string): boolean {
  try {
    return Boolean(new RegExp(source, 'u'));
  } catch {
    return false;
  }
}

export function unicodeProperties(source: string): number {
  return source.match(/\\p/gi)?.length ?? 0;
}

const TOKEN =
  /\[(?:\\.|[^\]\\])*\]|\\[pu]\{[^}]*\}|\\u....|\\x..|\\k<[^>]*>|\\.|\((?:\?(?:<?[=!]|[^:>]*[:>]))?|(?:[*+?]|\{[\d,]+\})\??|./gis;

/** How many ways lead to a point in a pattern, by the number of characters (0 to 3) that they read. */
type Ways = number[];
const add = (a: Ways, b: Ways): Ways => a.map((count, read) => count + (b[read] ?? 0));
const total = (ways: Ways): number => ways.reduce((sum, count) => sum + count);

/**
 * No timeout stops V8 while it compiles a pattern, and it walks every way of reading the next four
 * characters from every point: minutes, for `(?:a?|b?|c*)` written twenty times. This estimates that walk.
 *
 * It can go once V8 can interrupt the compiler. RE2 is no way round: it refuses lookaheads, backreferences
 * and `{1,2048}`, reads `\s` and `.` differently, and its JavaScript port needs a time limit all the same.
 */
export function isSlowToCompile(source: string): boolean {
  if (source.length > MAX_LENGTH || unicodeProperties(source) > MAX_UNICODE_PROPERTIES) return true;
  const tokens: string[] = source.match(TOKEN) ?? [];
  if (tokens.filter(unicodeProperties).length > MAX_UNICODE_CLASSES) return true;
  const groups: { entry: Ways; exits: Ways; looks: boolean; pathsBefore: number }[] = [];
  let group = { entry: [1, 0, 0, 0], exits: [0, 0, 0, 0], looks: false, pathsBefore: 0 };
  let ways = group.entry;
  let last = { entry: ways, pathsBefore: 0 };
  let paths = 0;
  for (const token of tokens) {
    if (token.startsWith('(')) {
      groups.push(group);
      group = { entry: ways, exits: [0, 0, 0, 0], looks: /[=!]$/.test(token), pathsBefore: paths };
    } else if (token === '|') {
      group.exits = add(group.exits, ways);
      ways = group.entry;
    } else if (token === ')') {
      ways = add(add(ways, group.exits), group.looks ? group.entry : []);
      last = group;
      group = groups.pop() ?? group;
    } else if (/^[*+?{]/.test(token)) {
      // Up to three copies of what repeats are compiled one after another.
      const growth = token.startsWith('?') ? 0 : total(ways) / total(last.entry);
      paths += (paths - last.pathsBefore) * growth;
      ways = ways.map((count, read) => count + growth * (ways[read - 1] ?? 0));
      if (/^(?:[*?]|\{0)/.test(token)) ways = add(ways, last.entry);
    } else {
      last = { entry: ways, pathsBefore: paths };
      const width = unicodeProperties(token)
        ? UNICODE_CLASS_PATHS
        : /^\.|\[\^|\\[DSW]/.test(token)
          ? OPEN_CLASS_PATHS
          : 1;
      if (!/^(?:[$^]|\\[bBk1-9])/.test(token)) ways = [1, ...ways.slice(0, 3).map((count) => count * width)];
    }
    paths += total(ways);
    if (paths > MAX_PATHS) return true;
  }
  return false;
}
