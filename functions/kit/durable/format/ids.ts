/** The number at the front of a run's or an interrupt's id; NaN if there is none. */
export function runNumberOf(id: string): number {
  return Number(/^(\d+)-/.exec(id)?.[1]);
}

export const DAY_MS = 86_400_000;

/** The number under which a day's tokens are stored. Days are UTC. */
export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS);
}
