import * as z from 'zod';
import { MAX_ENTRIES, measureJson } from '../../common/allowance.js';
import { invalidArgument } from '../../common/errors.js';
import { isRecord } from '../../common/json.js';
import type { Reason } from '../../common/reasons.js';

// Schemas for fields as people type them: any letter case, stray spaces, and text for other types.

const MAX_PROBLEMS = 5;
/** Well short of what overflows the stack. */
const MAX_TEXT_DEPTH = 1000;

export function text(maxLength: number): z.ZodString {
  return z.string().trim().min(1, 'is empty').max(maxLength);
}

export function choice<const Values extends readonly [string, ...string[]]>(
  values: Values,
): z.ZodType<Values[number]> {
  const spelled = new Map(values.map((value) => [loose(value), value]));
  return z.preprocess(
    (value) => (typeof value === 'string' ? (spelled.get(loose(value)) ?? value) : value),
    z.enum(values, `must be one of ${values.join(', ')}`),
  );
}

const FLAGS = new Map([
  ['true', true],
  ['yes', true],
  ['1', true],
  ['false', false],
  ['no', false],
  ['0', false],
]);

export const flag = z.preprocess(
  (value) => (typeof value === 'object' ? value : (FLAGS.get(String(value).trim().toLowerCase()) ?? value)),
  z.boolean('must be true or false'),
);

export const seconds = z.preprocess(
  (value) => (typeof value === 'string' ? Number(value) : value),
  z.number('must be a number of seconds').positive(),
);

export const webUrl = text(2048).refine(
  (url) => /^https?:\/\/[^{}\s]+$/i.test(url) && URL.canParse(url),
  'must be a full URL, such as https://api.example.com/v1',
);

export function isJsonText(value: unknown): value is string {
  return typeof value === 'string' && /^\s*[{[]/.test(value);
}

/** Reads text that starts like a JSON object or list. Other values pass as they are. */
export function fromJsonText(value: unknown, context: z.RefinementCtx): unknown {
  if (!isJsonText(value)) return value;
  if (measureJson(value).entries > MAX_ENTRIES) {
    context.addIssue({ code: 'custom', message: `has more than ${MAX_ENTRIES} fields and list items` });
    return z.NEVER;
  }
  try {
    return JSON.parse(value.trim());
  } catch (error) {
    // The parser's own message quotes the text, which may hold a key.
    const position = / at position \d+/.exec(String(error))?.[0] ?? '';
    const hint = /[“”‘’]/.test(value) ? ': use straight double quotes, not curly ones' : '';
    context.addIssue({ code: 'custom', message: `is not valid JSON${position}${hint}` });
    return z.NEVER;
  }
}

export const jsonMap = z.preprocess(
  fromJsonText,
  z.custom<Record<string, unknown>>(isRecord, 'must be a map, or a JSON object as text'),
);

/** For a map that is not a schema, as those have a limit of their own. */
export const shallowJsonMap = z
  .unknown()
  .refine((value) => !isJsonText(value) || measureJson(value).depth <= MAX_TEXT_DEPTH, 'is nested too deeply')
  .pipe(jsonMap);

/** A list, or its one item. */
export function listOf<Item extends z.ZodType>(item: Item, maxLength: number): z.ZodType<z.output<Item>[]> {
  return z.preprocess(
    (value, context) => [fromJsonText(value, context)].flat(),
    z.array(item).max(maxLength),
  );
}

/** A map whose keys may be in any case style. Null and blank fields count as absent, and unknown ones are refused. */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
  ignored: readonly string[] = [],
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  const spelled = new Map([...known, ...ignored].map((key) => [loose(key), key]));
  return z.preprocess((given, context) => {
    const value = fromJsonText(given, context);
    if (!isRecord(value)) return value;
    const tidy: Record<string, unknown> = {};
    for (const [typed, field] of Object.entries(value)) {
      if (field === null || field === undefined || (typeof field === 'string' && !field.trim())) continue;
      const key = Object.hasOwn(shape, typed) ? typed : spelled.get(loose(typed));
      if (key === undefined || key in tidy) {
        const message = key ? 'is given twice' : `is not a field here. Use ${known.join(', ')}`;
        context.addIssue({ code: 'custom', path: [typed.slice(0, 100)], message });
      } else if (!ignored.includes(key)) tidy[key] = field;
    }
    return tidy;
  }, z.object(shape));
}

/** The value of a field whose key may be in any case style. */
export function fieldOf(value: unknown, key: string): unknown {
  if (!isRecord(value)) return undefined;
  return value[key] ?? Object.entries(value).find(([typed, field]) => field && loose(typed) === key)?.[1];
}

export function loose(key: string): string {
  return key.toLowerCase().replace(/[\s_-]/g, '');
}

/** Throws an error that names each field at fault. */
export function parseFields<Output>(schema: z.ZodType<Output>, value: unknown, reason: Reason): Output {
  const parsed = schema.safeParse(value, { error: describeIssue });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw invalidArgument(reason, `${problems.join('; ')}.`);
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  if (issue.input === undefined) return 'is missing';
  const names: Record<string, string> = { string: 'text', object: 'a map', record: 'a map', array: 'a list' };
  return `must be ${names[issue.expected] ?? issue.expected}`;
}
