export interface Row<Measure extends string = string> {
  name: string;
  file: string;
  /** One value for each turn that the contenders took. */
  samples: Partial<Record<Measure, number[]>>;
}

export function rowsOf<Measure extends string>(files: Record<string, string>): Row<Measure>[] {
  return Object.entries(files).map(([name, file]) => ({ name, file, samples: {} }));
}

export function record<Measure extends string>(
  { samples }: Row<Measure>,
  measure: Measure,
  value: number,
): void {
  samples[measure] = [...(samples[measure] ?? []), value];
}

/** Each figure is a median, beside the median of its ratios to the first row in the same turn. */
export function printRatios(rows: Row[]): void {
  const summarise = ([measure, values = []]: [string, number[] | undefined]): [string, string] => {
    const ratio = median(values.map((value, turn) => value / (rows[0]?.samples[measure]?.[turn] as number)));
    return [measure, `${Number(median(values).toPrecision(3))} (${ratio.toFixed(2)}×)`];
  };
  console.table(
    Object.fromEntries(
      rows.map(({ name, samples }) => [name, Object.fromEntries(Object.entries(samples).map(summarise))]),
    ),
  );
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number;
}
