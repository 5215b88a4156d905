/**
 * Keeps the most recently used values, up to a total weight. A value that does not fit is still found
 * for as long as something else holds it, so requests that overlap share even a very large one.
 */
export class Cache<Value extends object> {
  readonly #alive = new Map<string, WeakRef<Value>>();
  readonly #recent = new Map<string, { value: Value; weight: number }>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    if (!this.get(key)) this.#alive.delete(key);
  });
  #weight = 0;

  constructor(private readonly maxWeight: number) {}

  get(key: string): Value | undefined {
    return this.#alive.get(key)?.deref();
  }

  /** Call it on every use, which makes the value the most recent. */
  keep(key: string, value: Value, weight: number): void {
    if (this.get(key) !== value) {
      this.#alive.set(key, new WeakRef(value));
      this.#collected.register(value, key);
    }
    this.#release(key);
    if (weight > this.maxWeight) return;
    this.#recent.set(key, { value, weight });
    this.#weight += weight;
    for (const oldest of this.#recent.keys()) {
      if (this.#weight <= this.maxWeight) break;
      this.#release(oldest);
    }
  }

  #release(key: string): void {
    this.#weight -= this.#recent.get(key)?.weight ?? 0;
    this.#recent.delete(key);
  }
}
