import { type AuthorizationServerMetadata, startAuthorization } from '@modelcontextprotocol/client';
import { failedPrecondition } from '../../common/errors.js';
import { checkBrowserUrl, checkUrl } from '../network/allow-hosts.js';
import type { Policy } from '../options.js';
import type { OAuthProvider } from './options.js';
import type { PendingSignIn } from './pending.js';
import { providerClient } from './service.js';

/** All that it takes to send a user to a consent page, whether from the owner's options or from discovery. */
export interface Authorization extends Omit<PendingSignIn, 'name' | 'binding' | 'codeVerifier'> {
  metadata: AuthorizationServerMetadata;
  clientId: string;
  resource?: string;
}

/** The token endpoint is checked now, so that nobody consents in vain. */
export async function checkEndpoints(
  policy: Policy,
  authorizationUrl: string,
  tokenUrl: string,
): Promise<void> {
  checkBrowserUrl(policy.hostRules(), new URL(authorizationUrl));
  await checkUrl(policy.hostRules(), new URL(tokenUrl));
}

export async function providerAuthorization(
  policy: Policy,
  name: string,
  provider: OAuthProvider,
): Promise<Authorization> {
  const { authorizationUrl, tokenUrl, issuer, resource, scopes = [] } = provider;
  await checkEndpoints(policy, authorizationUrl, tokenUrl);
  return {
    metadata: {
      issuer: issuer ?? tokenUrl,
      authorization_endpoint: authorizationUrl,
      token_endpoint: tokenUrl,
      response_types_supported: ['code'],
    },
    clientId: (await providerClient(name, provider)).clientId,
    resource,
    scopes: [...scopes],
    redirectUri: policy.connections().redirectUri as string,
    issuer,
    sendsIssuer: issuer !== undefined,
  };
}

export async function consentUrl(
  { metadata, clientId, resource, scopes, redirectUri }: Authorization,
  state: string,
  { authorizationParams = {}, scopeSeparator = ' ', pkce = true }: Partial<OAuthProvider> = {},
): Promise<{ url: string; codeVerifier?: string }> {
  const { authorizationUrl: url, codeVerifier } = await startAuthorization(metadata.issuer, {
    metadata,
    clientInformation: { client_id: clientId },
    redirectUrl: redirectUri,
    scope: scopes.join(scopeSeparator),
    resource,
  }).catch(({ message }: Error) => {
    throw failedPrecondition('discovery-failed', `${message}.`);
  });
  if (!pkce) for (const name of ['code_challenge', 'code_challenge_method']) url.searchParams.delete(name);
  for (const [name, value] of Object.entries({ ...authorizationParams, state }))
    url.searchParams.set(name, value);
  return { url: url.href, codeVerifier: pkce ? codeVerifier : undefined };
}
