import { NearMatches } from './near-matches.js';

/** BM25+, with its usual constants. */
const K = 1.2;
const B = 0.7;
const DELTA = 0.5;

/**
 * Ranks texts of a few fields by BM25. Search libraries keep terms in a radix tree, where a word costs as much
 * as the alphabet is large: a minute, for 150 tools in Chinese.
 * Here a word costs one map lookup and three numbers.
 */
export class InvertedIndex {
  /** Each term's newest posting. */
  readonly #newest = new Map<string, number>();
  /** By posting: the term's posting before it, the slot that has the term, and how often. */
  readonly #previous: number[] = [];
  readonly #slots: number[] = [];
  readonly #counts: number[] = [];
  /** By slot, which is one field of one text. */
  readonly #lengths: number[] = [];
  readonly #totalLengths: number[];
  readonly #near = new NearMatches();

  /** `boosts` says how much each field counts. */
  constructor(private readonly boosts: readonly number[]) {
    this.#totalLengths = boosts.map(() => 0);
  }

  /** An estimate of its size on the heap. */
  get bytes(): number {
    return 100 * this.#newest.size + 32 * this.#slots.length;
  }

  /** Adds the next text, as each field's terms. `length` is how many different words the field has. */
  add(fields: { terms: string[]; length: number }[]): void {
    for (const [field, { terms, length }] of fields.entries()) {
      const slot = this.#lengths.push(length) - 1;
      this.#totalLengths[field] = at(this.#totalLengths, field) + length;
      for (const term of terms) this.#post(term, slot);
    }
  }

  /** The positions of the texts that match, best first. */
  search(terms: string[]): number[] {
    const weights = new Map<string, number>();
    for (const wanted of terms) {
      for (const [term, weight] of this.#near.of(wanted).set(wanted, 1)) {
        weights.set(term, (weights.get(term) ?? 0) + weight);
      }
    }
    const scores = new Map<number, number>();
    for (const [term, weight] of weights) this.#score(term, weight, scores);
    return [...scores].sort(([a, scoreA], [b, scoreB]) => scoreB - scoreA || a - b).map(([text]) => text);
  }

  #post(term: string, slot: number): void {
    const newest = this.#newest.get(term);
    if (newest !== undefined && this.#slots[newest] === slot) {
      this.#counts[newest] = at(this.#counts, newest) + 1;
      return;
    }
    if (newest === undefined) this.#near.add(term);
    this.#newest.set(term, this.#slots.length);
    this.#previous.push(newest ?? -1);
    this.#slots.push(slot);
    this.#counts.push(1);
  }

  #score(term: string, weight: number, scores: Map<number, number>): void {
    const fieldCount = this.boosts.length;
    const texts = this.#lengths.length / fieldCount;
    const byField = this.boosts.map((): number[] => []);
    for (let posting = this.#newest.get(term) ?? -1; posting !== -1; posting = at(this.#previous, posting)) {
      byField[at(this.#slots, posting) % fieldCount]?.push(posting);
    }
    for (const [field, postings] of byField.entries()) {
      const rarity = Math.log(1 + (texts - postings.length + 0.5) / (postings.length + 0.5));
      const averageLength = at(this.#totalLengths, field) / texts;
      for (const posting of postings) {
        const [slot, count] = [at(this.#slots, posting), at(this.#counts, posting)];
        const saturation = K * (1 - B + (B * at(this.#lengths, slot)) / averageLength);
        const score = rarity * (DELTA + (count * (K + 1)) / (count + saturation));
        const text = Math.floor(slot / fieldCount);
        scores.set(text, (scores.get(text) ?? 0) + weight * at(this.boosts, field) * score);
      }
    }
  }
}

function at(numbers: readonly number[], index: number): number {
  return numbers[index] as number;
}
