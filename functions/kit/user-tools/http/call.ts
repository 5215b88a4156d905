import { STATUS_CODES } from 'node:http';
import { failedPrecondition, RekindleError } from '../../common/errors.js';
import type { Json } from '../../common/json.js';
import type { ToolAuth } from '../../protocol/user-tools.js';
import type { ToolContext } from '../../tools/tool.js';
import { withDeadline } from '../network/deadline.js';
import { type Exchanged, exchange, isRead } from '../network/exchange.js';
import { readText } from '../network/send.js';
import type { Account } from '../options.js';
import { type Credentials, readCredentials } from '../secrets/credentials.js';
import { redactError, redactJson } from '../secrets/redact.js';
import { buildRequest } from './build-request.js';
import type { Endpoint } from './endpoint.js';
import { parseBody } from './parse-body.js';
import { pickPaths } from './pick.js';
import { asText } from './url-template.js';

export interface HttpCall {
  endpoint: Endpoint;
  auth: ToolAuth[];
  pick?: string | string[];
}

const MAX_ERROR_LENGTH = 2000;
const BINARY = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip|x-tar|vnd\.openxml))/i;
const GATEWAY_FAILURES = [502, 504];

export function callEndpoint(
  account: Account,
  call: HttpCall,
  seconds: number,
  input: unknown,
  { abortSignal, idempotencyKey }: ToolContext,
): Promise<Json> {
  const outgoing = buildRequest(call.endpoint, input);
  outgoing.headers['idempotency-key'] = idempotencyKey;
  return withDeadline(seconds, abortSignal, async (signal) => {
    const credentials = await readCredentials(account, call.auth, outgoing.url.origin, signal);
    try {
      return await resultOf(call, await exchange(account.policy, outgoing, credentials, signal), credentials);
    } catch (error) {
      throw redactError(error, credentials.redact);
    }
  });
}

async function resultOf(call: HttpCall, response: Exchanged, credentials: Credentials): Promise<Json> {
  const { status, headers, notFollowed } = response;
  const writes = !isRead(call.endpoint.method);
  // An error would invite the model to do again what has been done.
  const accepted = (cause: string): Json => ({
    status,
    note: credentials.redact(`The request was accepted: do not send it again. ${cause}`),
  });

  if (notFollowed) {
    const cause = `The server answered with a redirect that was not followed. ${notFollowed}`;
    if (writes && (status === 302 || status === 303)) return accepted(cause);
    throw failedPrecondition('bad-redirect', cause);
  }
  if (status >= 300) throw await statusError(response, writes, credentials);
  if (status === 204 || call.endpoint.method === 'HEAD') return { status };
  if (BINARY.test(headers['content-type'] ?? '')) {
    return {
      status,
      note: credentials.redact(`The response is ${headers['content-type']}, which is not shown.`),
    };
  }

  let text: string;
  try {
    text = await readText(response);
  } catch (error) {
    if (writes && error instanceof RekindleError) return accepted(error.message);
    throw error;
  }
  if (!text.trim()) return { status };
  const body = parseBody(text, headers['content-type']);
  const picked = call.pick === undefined ? body : pickPaths(body, call.pick);
  if (picked !== undefined) return redactJson(picked, credentials.redact);
  const note = `The request succeeded, but its response has no "${call.pick}".`;
  return { status, note, response: excerpt(body, credentials) };
}

async function statusError(
  response: Exchanged,
  writes: boolean,
  credentials: Credentials,
): Promise<RekindleError> {
  const { status, headers } = response;
  // The status says enough when the body is too large or breaks off.
  const text = await readText(response).catch(() => '');
  const sentences = [
    `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim() + (text.trim() ? ':' : '.'),
    excerpt(parseBody(text, headers['content-type']), credentials),
    headers['retry-after'] && `Retry-After: ${headers['retry-after'].slice(0, 40)}.`,
    writes &&
      GATEWAY_FAILURES.includes(status) &&
      'The request may have taken effect: check before repeating it.',
    (status === 401 || status === 403) &&
      credentials.missing.length > 0 &&
      `The user has not stored the secret ${credentials.missing.map((name) => `"${name}"`).join(' or ')}.`,
  ];
  return failedPrecondition('http-error', sentences.filter(Boolean).join(' '));
}

/** Redacted before it is cut, or the cut could leave the start of a secret. */
function excerpt(body: Json, { redact }: Credentials): string {
  const text = asText(redactJson(body, redact)).trim();
  return text.length > MAX_ERROR_LENGTH ? `${text.slice(0, MAX_ERROR_LENGTH)}…` : text;
}
