import { invalidArgument, RekindleError } from '../common/errors.js';
import { isRecord } from '../common/json.js';
import type { OpenApiImport, SecretInput, ToolDocument, ToolKind } from '../protocol/user-tools.js';
import type { UserTools } from './user-tools.js';

const FIELDS = new Map([
  ['put', ['name', 'tool']],
  ['list', []],
  ['delete', ['name']],
  ['putSecret', ['name', 'value', 'origin']],
  ['deleteSecret', ['name']],
  ['importOpenApi', ['name', 'document', 'baseUrl', 'operations', 'auth']],
]);

/** Serves one request from a signed-in user. Each operation checks its own fields, as it does for server code. */
export async function handleRequest(userTools: UserTools, uid: string, data: unknown): Promise<unknown> {
  const { op, name, rest } = readEnvelope(data);
  switch (op) {
    case 'put':
      checkKind(userTools, (await import('./documents/document.js')).parseKind(rest.tool));
      return userTools.put(uid, name, rest.tool as ToolDocument);
    case 'importOpenApi':
      checkKind(userTools, 'openapi');
      return userTools.importOpenApi(uid, name, rest as unknown as OpenApiImport);
    case 'delete':
      return userTools.delete(uid, name);
    case 'putSecret':
      return userTools.putSecret(uid, name, rest as unknown as SecretInput);
    case 'deleteSecret':
      return userTools.deleteSecret(uid, name);
    default:
      return userTools.list(uid);
  }
}

function readEnvelope(data: unknown): { op: unknown; name: string; rest: Record<string, unknown> } {
  // Mobile SDKs send null for a field that was left out.
  const entries = Object.entries(isRecord(data) ? data : {}).filter(([, value]) => (value ?? null) !== null);
  const { op, ...given } = Object.fromEntries(entries);
  const known = FIELDS.get(op as string);
  if (!known)
    throw invalidArgument('invalid-request', `op: must be one of ${[...FIELDS.keys()].join(', ')}.`);
  const unknown = Object.keys(given).find((field) => !known.includes(field));
  if (unknown !== undefined) {
    const takes = known.join(', ') || 'nothing';
    throw invalidArgument(
      'invalid-request',
      `${unknown.slice(0, 100)}: is not a field of ${op}, which takes ${takes}.`,
    );
  }
  const { name, ...rest } = given;
  return { op, name: name as string, rest };
}

function checkKind({ kinds }: UserTools, kind: ToolKind): void {
  if (kinds.includes(kind)) return;
  throw new RekindleError({
    status: 'PERMISSION_DENIED',
    reason: 'kind-not-allowed',
    message: `kind: this app does not let users save ${kind} tools. It allows: ${kinds.join(', ') || 'none'}.`,
  });
}
