import { invalidArgument } from '../common/errors.js';
import { allowLongIntegers, asBigInt, mapScalars, typeFinder } from '../schema/long-integers.js';
import { describePath } from '../schema/problems.js';
import type { JsonSchema } from '../schema/schema.js';
import type { Tool } from '../tools/tool.js';

/** Lets a long integer pass as text where the tool's schemas ask for a number. What they declare stays the same. */
export function acceptLongIntegers<T extends Tool>(tool: T): T {
  const { input, output } = tool.definition;
  Object.assign(tool.definition, {
    input: input && allowLongIntegers(input),
    output: output && allowLongIntegers(output),
  });
  return tool;
}

/**
 * The arguments as they are to be sent, for `stringifyExact`: a long integer is a bigint where the schema asks for
 * a number. Throws `bad-argument` for one that came as a number, since its last digits are lost by now.
 */
export function exactArguments(input: unknown, schema: JsonSchema | undefined): unknown {
  const typesAt = typeFinder(schema);
  return mapScalars(input, (value, path) => {
    if (!mayBeRounded(value, () => typesAt(path))) return asBigInt(value, () => typesAt(path)) ?? value;
    throw invalidArgument(
      'bad-argument',
      `"${describePath(path)}" is too long for a number, and may have been rounded. Give all its digits as text, in quotes.`,
    );
  });
}

function mayBeRounded(value: unknown, types: () => Set<unknown>): boolean {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
  // From here up it is written with an exponent, as a measurement such as 6.02e23 is meant to be.
  if (Math.abs(value) < 1e21) return true;
  const declared = types();
  return !declared.has('number') && (declared.has('integer') || Number(value.toPrecision(15)) !== value);
}
