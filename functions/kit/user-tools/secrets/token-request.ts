import * as z from 'zod';
import { RekindleError } from '../../common/errors.js';
import { withDeadline } from '../network/deadline.js';
import { readText } from '../network/read-text.js';
import { send } from '../network/send.js';
import type { Policy } from '../options.js';
import { redactor } from './redact.js';

/** An OAuth client, and how its token endpoint wants to be asked. */
export interface OAuthClient {
  tokenUrl: string;
  clientId: string;
  clientSecret?: string;
  clientAuth?: 'body' | 'basic';
  bodyFormat?: 'form' | 'json';
  /** The service that the tokens are for (RFC 8707). */
  resource?: string;
}

export interface AccessToken {
  token: string;
  /** When to stop using it, in epoch milliseconds. */
  expiresAt?: number;
}

export interface Tokens {
  access: AccessToken;
  refreshToken?: string;
  /** What was granted, if the provider says. */
  scope?: string;
}

/** The token endpoint gave no token. `code` is its own name for the reason, such as `invalid_grant`. */
export class TokenRefusal extends RekindleError {
  constructor(
    message: string,
    readonly code: string | undefined,
  ) {
    super({ status: 'FAILED_PRECONDITION', reason: 'token-refused', message });
  }
}

export const TOKEN_REQUEST_SECONDS = 10;
const MAX_RESPONSE_BYTES = 256 * 1024;
const EXPIRY_MARGIN_SECONDS = 60;
const SECRET_PARAMS = ['refresh_token', 'code', 'code_verifier'];

const tokenSchema = z.object({
  access_token: z.string().min(1).max(16_384),
  refresh_token: z.string().max(16_384).nullish(),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
  scope: z
    .union([z.string(), z.array(z.string()).transform((scopes) => scopes.join(' '))])
    .pipe(z.string().max(8192))
    .optional()
    .catch(undefined),
});
/** The rest of the body may echo the grant, so only a short code is taken from it. */
const errorSchema = z.object({ error: z.string().regex(/^[\w. -]{1,64}$/) });
const STANDARD_ERRORS =
  /\b(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)\b/;

/** It takes no caller's signal: a new refresh token that nobody waited for would be lost for good. */
export async function requestTokens(
  policy: Policy,
  client: OAuthClient,
  params: Record<string, string>,
): Promise<Tokens> {
  const { tokenUrl, resource, clientSecret } = client;
  const { status, text } = await postAsClient(policy, tokenUrl, client, {
    ...params,
    ...(resource && { resource }),
  });
  const token = status < 300 ? read(tokenSchema, text) : undefined;
  if (!token) {
    const secrets = [clientSecret, ...SECRET_PARAMS.map((name) => params[name])].flatMap(
      (each) => each ?? [],
    );
    const error = read(errorSchema, text)?.error;
    const code = STANDARD_ERRORS.exec(error ?? text)?.[0] ?? (error && redactor(secrets)(error));
    const outcome = code ? `(${code})` : 'with no token';
    throw new TokenRefusal(`${new URL(tokenUrl).host} answered ${status} ${outcome}.`, code);
  }
  const { access_token, refresh_token, expires_in: lifetime, scope } = token;
  const expiresAt =
    lifetime && Date.now() + (lifetime - Math.min(EXPIRY_MARGIN_SECONDS, lifetime / 2)) * 1000;
  return { access: { token: access_token, expiresAt }, refreshToken: refresh_token || undefined, scope };
}

/** Follows no redirect, which would take the client's secret along. */
export function postAsClient(
  policy: Policy,
  url: string,
  { clientId, clientSecret, clientAuth, bodyFormat }: OAuthClient,
  params: Record<string, string>,
): Promise<{ status: number; text: string }> {
  const isJson = bodyFormat === 'json';
  const fields = { ...params };
  const headers: Record<string, string> = {
    accept: 'application/json',
    'content-type': isJson ? 'application/json' : 'application/x-www-form-urlencoded',
  };
  if (clientAuth === 'basic') {
    headers.authorization = `Basic ${btoa([clientId, clientSecret ?? ''].map(encodeURIComponent).join(':'))}`;
  } else {
    fields.client_id = clientId;
    if (clientSecret) fields.client_secret = clientSecret;
  }
  const body = isJson ? JSON.stringify(fields) : new URLSearchParams(fields).toString();
  return withDeadline(TOKEN_REQUEST_SECONDS, undefined, async (signal) => {
    const incoming = await send(
      forOAuth(policy),
      { method: 'POST', url: new URL(url), headers, body },
      signal,
    );
    return { status: incoming.status, text: await readText(incoming) };
  });
}

/** OAuth's documents are small, which makes them safe to parse without counting their entries. */
export function forOAuth(policy: Policy): Policy {
  return { ...policy, limits: { ...policy.limits, maxResponseBytes: MAX_RESPONSE_BYTES } };
}

export function isUsable(access: AccessToken | undefined, rejected: string | undefined): boolean {
  return access !== undefined && access.token !== rejected && (access.expiresAt ?? Infinity) > Date.now();
}

function read<Output>(schema: z.ZodType<Output>, text: string): Output | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
