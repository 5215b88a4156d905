import { isDeepStrictEqual } from 'node:util';
import { copyAsJson, isPlainJson, type Json } from '../../common/json.js';
import type { RunInput } from '../format/journal.js';

/**
 * What a run stores of its `input`, which the flow's schema made into `value`. A second parse could give
 * another default, or refuse a time that has passed meanwhile.
 */
export function toRunInput(input: Json | undefined, value: unknown): RunInput {
  if (!isPlainJson(value)) return { input };
  return { input, parsed: isDeepStrictEqual(value, input) || { value: copyAsJson(value) } };
}
