import type { Json } from '../../common/json.js';
import type { JsonSchema } from '../../schema/schema.js';
import type { Approver, Question } from '../../steps/call.js';

/** A question as the run puts it to a person. */
export interface Asking {
  key: string;
  question: Question;
  approver: Approver;
  tool: string;
  ref?: string;
  input: Json;
  /** What the answer's `input` (to an approval) or `output` must match. */
  schema?: JsonSchema;
  /** An end user wrote that schema. */
  untrusted?: boolean;
}

/** A step that has begun and not settled. Together they form a tree, which tells when a run can go no further. */
export class OpenStep {
  readonly #children = new Set<OpenStep>();
  #suspended?: { asking?: Asking };

  constructor(
    readonly key: string,
    /** A group or a tracked read: while it has no steps of its own, it is on its way to one. */
    private readonly isPreparing = false,
    private readonly parent?: OpenStep,
  ) {}

  begin(key: string, isPreparing = false): OpenStep {
    const child = new OpenStep(key, isPreparing, this);
    this.#children.add(child);
    return child;
  }

  end(): void {
    if (this.parent) this.parent.#children.delete(this);
  }

  /** Forgets the steps of an attempt that is over. */
  abandonChildren(): void {
    this.#children.clear();
  }

  suspend(asking?: Asking): void {
    this.#suspended = { asking };
  }

  get isBlocked(): boolean {
    if (this.#suspended) return true;
    return this.#children.size > 0 && [...this.#children].every((child) => child.isBlocked);
  }

  get isBusy(): boolean {
    return [...this.#children].some((child) => child.isPreparing && child.#children.size === 0);
  }

  /** In call order. */
  get askings(): Asking[] {
    if (this.#suspended) return this.#suspended.asking ? [this.#suspended.asking] : [];
    return [...this.#children].flatMap((child) => child.askings);
  }
}
