/** Shorter terms would match too much. */
const MIN_PREFIX_LENGTH = 4;
const MIN_MISSPELT_LENGTH = 5;
/** More than real tools have between them. It bounds the time that one query takes. */
const MAX_TERMS = 20_000;

/** Finds the terms that a query's term begins, or is one edit from: misspellings, and forms that the stemmer misses. */
export class NearMatches {
  /** One edit to a term of five characters leaves either its first two or its last two. */
  readonly #byStart = new Map<string, string[]>();
  readonly #byEnd = new Map<string, string[]>();
  #count = 0;

  add(term: string): void {
    if (term.length < MIN_PREFIX_LENGTH || ++this.#count > MAX_TERMS) return;
    addTo(this.#byStart, term.slice(0, 2), term);
    addTo(this.#byEnd, term.slice(-2), term);
  }

  /** Each with how much it counts, beside 1 for the term itself. */
  of(wanted: string): Map<string, number> {
    const matches = new Map<string, number>();
    if (wanted.length < MIN_PREFIX_LENGTH) return matches;
    const startAlike = this.#byStart.get(wanted.slice(0, 2)) ?? [];
    if (wanted.length >= MIN_MISSPELT_LENGTH) {
      for (const term of startAlike.concat(this.#byEnd.get(wanted.slice(-2)) ?? [])) {
        if (isOneEditApart(term, wanted)) matches.set(term, (0.45 * term.length) / (term.length + 1));
      }
    }
    for (const term of startAlike) {
      const extra = term.length - wanted.length;
      if (extra > 0 && term.startsWith(wanted))
        matches.set(term, (0.375 * term.length) / (term.length + 0.3 * extra));
    }
    return matches;
  }
}

function addTo(groups: Map<string, string[]>, key: string, term: string): void {
  const group = groups.get(key);
  if (group) group.push(term);
  else groups.set(key, [term]);
}

function isOneEditApart(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 1 || a === b) return false;
  const longest = Math.max(a.length, b.length);
  let start = 0;
  while (a[start] === b[start]) start++;
  let end = 1;
  while (start + end < longest && a[a.length - end] === b[b.length - end]) end++;
  return start + end >= longest;
}
