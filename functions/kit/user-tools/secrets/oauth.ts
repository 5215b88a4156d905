import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { failedPrecondition, RekindleError } from '../../common/errors.js';
import type { OAuthGrant } from '../../protocol/user-tools.js';
import { withDeadline } from '../network/deadline.js';
import { readText, send } from '../network/send.js';
import type { Account } from '../options.js';
import type { StoredSecret } from '../store.js';
import { type SecretContent, seal, unseal } from './cipher.js';

const REFRESH_SECONDS = 10;
const LEASE_MS = (REFRESH_SECONDS + 5) * 1000;
const POLL_MS = 100;
const EXPIRY_MARGIN_SECONDS = 60;
const KNOWN_ERRORS = /\b(invalid_(request|client|grant|scope)|unauthorized_client|unsupported_grant_type)\b/;

const tokenSchema = z.object({
  access_token: z.string().min(1).max(16_384),
  refresh_token: z.string().max(16_384).nullish(),
  expires_in: z.coerce.number().positive().optional().catch(undefined),
});

/**
 * A grant with a usable access token other than `rejected`. Many servers accept a refresh token once and
 * revoke the grant on a second use, so one caller refreshes, under a lease, while the others wait.
 */
export async function withAccessToken(
  account: Account,
  read: StoredSecret,
  signal: AbortSignal,
  rejected?: string,
): Promise<SecretContent> {
  const { name } = read;
  let stored: StoredSecret | undefined = read;
  while (stored?.secret.origin === read.secret.origin && !signal.aborted) {
    const content = unseal(account, name, stored.secret);
    const { value, access } = content;
    if (typeof value === 'string') return content;
    if (access && access.token !== rejected && (access.expiresAt ?? Infinity) > Date.now()) return content;
    if ((stored.secret.refreshingUntil ?? 0) < Date.now()) {
      const leased = await stored.replace({ ...stored.secret, refreshingUntil: Date.now() + LEASE_MS });
      if (leased) return refresh(account, leased, value);
    }
    await sleep(POLL_MS);
    stored = await account.store.secret(account.uid, name);
  }
  throw refreshFailed(name, signal.aborted ? 'it took too long' : 'it was deleted or replaced meanwhile');
}

async function refresh(account: Account, leased: StoredSecret, grant: OAuthGrant): Promise<SecretContent> {
  const { name, secret } = leased;
  let content: SecretContent = { value: grant };
  try {
    // Not tied to the call's signal: a new refresh token that nobody waited for would be lost for good.
    content = await withDeadline(REFRESH_SECONDS, undefined, (signal) =>
      requestToken(account, grant, signal),
    );
    return content;
  } catch (error) {
    // Whatever happened here, the tool's own request was not sent, so its outcome is not in doubt.
    throw error instanceof RekindleError ? refreshFailed(name, error.message) : error;
  } finally {
    await leased.replace(seal(account, name, secret.origin, content));
  }
}

async function requestToken(
  account: Account,
  grant: OAuthGrant,
  signal: AbortSignal,
): Promise<SecretContent> {
  const { clientId, clientSecret, refreshToken } = grant;
  const form = new URLSearchParams({ grant_type: 'refresh_token', refresh_token: refreshToken });
  const headers: Record<string, string> = {
    accept: 'application/json',
    'content-type': 'application/x-www-form-urlencoded',
  };
  if (grant.clientAuth === 'basic') {
    const pair = [clientId, clientSecret ?? ''].map(encodeURIComponent).join(':');
    headers.authorization = `Basic ${btoa(pair)}`;
  } else {
    form.set('client_id', clientId);
    if (clientSecret) form.set('client_secret', clientSecret);
  }
  const outgoing = { method: 'POST', url: new URL(grant.tokenUrl), headers, body: form.toString() };
  const incoming = await send(account.policy, outgoing, signal);
  const text = await readText(incoming);
  const token = incoming.status === 200 ? parseToken(text) : undefined;
  if (!token) {
    // The body may echo the grant, so only a standard error code is taken from it.
    const code = KNOWN_ERRORS.exec(text)?.[0];
    const advice = code ? ` (${code}). The user must connect the account again.` : ' with no token.';
    throw failedPrecondition('token-refused', `${outgoing.url.host} answered ${incoming.status}${advice}`);
  }
  const lifetime = token.expires_in;
  const expiresAt =
    lifetime && Date.now() + (lifetime - Math.min(EXPIRY_MARGIN_SECONDS, lifetime / 2)) * 1000;
  return {
    value: { ...grant, refreshToken: token.refresh_token || refreshToken },
    access: { token: token.access_token, expiresAt },
  };
}

function parseToken(text: string): z.output<typeof tokenSchema> | undefined {
  try {
    return tokenSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function refreshFailed(name: string, cause: string): RekindleError {
  return failedPrecondition(
    'refresh-failed',
    `Nothing was sent, as "${name}" could not be refreshed: ${cause}`,
  );
}
