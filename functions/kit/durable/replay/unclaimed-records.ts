import { digest } from '../../common/ids.js';
import type { StepRecord } from '../state/step-record.js';

/** What a step or a record is known by, among those of one parent, kind and name. */
export interface Described extends Pick<StepRecord, 'input' | 'prompt'> {
  position: number;
  /** Undefined if it is known by its position alone. */
  digest: string | undefined;
}

export type Recorded = Described & { record: StepRecord };

export function describe(
  { input, prompt }: Pick<StepRecord, 'input' | 'prompt'>,
  position: number,
): Described {
  return {
    input,
    prompt,
    position,
    digest: prompt?.messages ?? (input === undefined ? undefined : digest(input)),
  };
}

export function isSame(recorded: Recorded, step: Described): boolean {
  return recorded.digest === undefined
    ? recorded.position === step.position
    : recorded.digest === step.digest;
}

/** The records that no step has been matched with yet, in the journal's order, indexed by what they are known by. */
export class UnclaimedRecords {
  readonly #byKey = new Map<string, Recorded>();
  readonly #byIdentity = new Map<string | number | undefined, Set<Recorded>>();
  readonly #withContent = new Set<Recorded>();

  get size(): number {
    return this.#byKey.size;
  }

  /** The first that a step with other content could be given. */
  get firstWithContent(): Recorded | undefined {
    return this.#withContent.values().next().value;
  }

  get(key: string): Recorded | undefined {
    return this.#byKey.get(key);
  }

  /** The first that `isSame` as `step`. */
  ownOf(step: Described): Recorded | undefined {
    return (
      this.#byIdentity.get(step.position)?.values().next().value ?? this.withDigest(step.digest).next().value
    );
  }

  withDigest(digest: string | undefined): SetIterator<Recorded> {
    return (this.#byIdentity.get(digest) ?? new Set<Recorded>()).values();
  }

  add(recorded: Recorded): void {
    const identity = recorded.digest ?? recorded.position;
    this.#byKey.set(recorded.record.key, recorded);
    this.#byIdentity.set(identity, (this.#byIdentity.get(identity) ?? new Set<Recorded>()).add(recorded));
    if (recorded.digest !== undefined) this.#withContent.add(recorded);
  }

  delete(recorded: Recorded): void {
    this.#byKey.delete(recorded.record.key);
    this.#byIdentity.get(recorded.digest ?? recorded.position)?.delete(recorded);
    this.#withContent.delete(recorded);
  }
}
