import fc from 'fast-check';

/** Seeded and quick. `PROPERTY_SCALE=100 PROPERTY_SEED=7` makes a long run over other inputs. */
export function check<T>(property: fc.IRawProperty<T>, runs: number): void | Promise<void> {
  const { PROPERTY_SCALE = 1, PROPERTY_SEED = 1 } = process.env;
  return fc.assert(property, { seed: Number(PROPERTY_SEED), numRuns: runs * Number(PROPERTY_SCALE) });
}
