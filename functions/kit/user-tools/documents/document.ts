import * as z from 'zod';
import { invalidArgument } from '../../common/errors.js';
import { isRecord } from '../../common/json.js';
import type { ToolKind } from '../../protocol/user-tools.js';
import { templateProblem } from '../http/url-template.js';
import { isHeaderValue, isSettableHeader } from '../network/headers.js';
import { KINDS } from '../options.js';
import { authSchema } from './auth.js';
import * as typed from './fields.js';

const { choice, fields, flag, jsonMap, listOf, text, webUrl } = typed;

export const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS'] as const;
export const MAX_DESCRIPTION_LENGTH = 16_384;

/** The kit's own fields, and the notes that an app keeps beside a tool. Any other may be a misspelt `approval`. */
const IGNORED = ['bytes', 'pinned', 'name', 'title', 'metadata', 'notes', 'createdAt', 'updatedAt'];

export function isIgnored(key: string): boolean {
  return IGNORED.some((ignored) => typed.loose(ignored) === typed.loose(key));
}

const common = <Kind extends ToolKind>(kind: Kind) => ({
  kind: choice([kind]),
  description: text(MAX_DESCRIPTION_LENGTH).optional(),
  approval: flag.optional(),
  enabled: flag.optional(),
});

const objectSchema = jsonMap.refine(
  ({ type }) => type === undefined || [type].flat().includes('object'),
  'must describe an object: put the arguments under "properties", with "type": "object"',
);
const schemas = { inputSchema: objectSchema.optional(), outputSchema: jsonMap.optional() };
const idempotent = flag.optional();
const remote = { auth: authSchema.optional(), idempotent, timeoutSeconds: typed.seconds.optional() };
const only = listOf(text(512), 5000).optional();

const headers = jsonMap.transform((given, context) => {
  const entries = Object.entries(given).map(([typedName, field]) => {
    const name = typedName.trim();
    const value = typeof field === 'object' ? undefined : String(field).trim();
    const complain = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (!isSettableHeader(name)) complain('is not a header that a tool may set');
    if (value === undefined || !isHeaderValue(value)) complain('must be one line of plain text');
    return [name, value ?? ''] as const;
  });
  // Firestore keeps no order, and an approval must not be asked again for that.
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
});

const request = fields({
  method: choice(METHODS).default('GET'),
  url: text(4096).superRefine((url, context) => {
    const message = templateProblem(url);
    if (message) context.addIssue({ code: 'custom', message });
  }),
  headers: headers.optional(),
  encoding: choice(['json', 'form']).optional(),
});

const pick = z.preprocess(
  typed.fromJsonText,
  z.union(
    [text(256), z.array(text(256)).min(1).max(50)],
    'must be a path such as data.items, or a list of them',
  ),
);

/** Built on first use, to keep them out of a cold start. */
const SCHEMAS = {
  http: () =>
    fields(
      {
        ...common('http'),
        ...schemas,
        ...remote,
        request,
        response: fields({ pick: pick.optional() }).optional(),
      },
      IGNORED,
    ),
  client: () => fields({ ...common('client'), ...schemas, idempotent }, IGNORED),
  catalog: () =>
    fields({ ...common('catalog'), uses: text(256), settings: typed.shallowJsonMap.optional() }, IGNORED),
  openapi: () => fields({ ...common('openapi'), ...remote, baseUrl: webUrl, only }, IGNORED),
  mcp: () => fields({ ...common('mcp'), ...remote, url: webUrl, only }, IGNORED),
};

const built = new Map<ToolKind, z.ZodType<Document>>();

export type DocumentOf<Kind extends ToolKind> = z.output<ReturnType<(typeof SCHEMAS)[Kind]>>;
export type Document = DocumentOf<ToolKind>;

export function kindOf(given: unknown): ToolKind | undefined {
  const kind = typed.fieldOf(given, 'kind');
  return typeof kind === 'string' ? KINDS.find((each) => each === typed.loose(kind)) : undefined;
}

export function parseKind(given: unknown): ToolKind {
  if (!isRecord(given)) throw invalidArgument('invalid-tool', 'tool: must be a map of fields, with a kind.');
  const kind = kindOf(given);
  if (!kind) throw invalidArgument('invalid-tool', `kind: must be one of ${KINDS.join(', ')}.`);
  return kind;
}

export function parseDocument(given: unknown): Document {
  const kind = parseKind(given);
  const schema = built.get(kind) ?? SCHEMAS[kind]();
  built.set(kind, schema);
  return typed.parseFields<Document>(schema, given, 'invalid-tool');
}
