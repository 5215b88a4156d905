import { createHash, randomUUID } from 'node:crypto';

export interface HttpReply {
  status: number;
  headers?: Record<string, string>;
  /** A page as text, or anything else as JSON. */
  body?: unknown;
}

export interface SampleSignIn {
  /** By method and path. Each gets the request's query and body as one object. */
  routes: Record<string, (fields: Record<string, string>) => HttpReply>;
  accepts(accessToken: string): boolean;
}

const CONSENT_PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Sample notebook</title>
<body style="font: 16px/1.5 system-ui; max-width: 26rem; margin: 4rem auto; padding: 0 1rem">
<h1>Sample notebook</h1>
<p>An app wants to read and add notes. This service runs on your machine and has no accounts, so there is no password.</p>
<form method="post">
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny">Deny</button>
</form>`;

/** The smallest OAuth 2 server that MCP's discovery accepts. It has no users, and protects nothing. */
export function sampleSignIn(origin: string): SampleSignIn {
  const redirectUris = new Map<string, string[]>();
  const challenges = new Map<string, string | undefined>();
  const tokens = new Set<string>();
  const refusal = (error: string): HttpReply => ({ status: 400, body: { error } });

  const routes: SampleSignIn['routes'] = {
    'GET /.well-known/oauth-protected-resource/mcp': () => ({
      status: 200,
      body: { resource: `${origin}/mcp`, authorization_servers: [origin], scopes_supported: ['notes'] },
    }),
    'GET /.well-known/oauth-authorization-server': () => ({
      status: 200,
      body: {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        revocation_endpoint: `${origin}/revoke`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      },
    }),
    'POST /register'(client) {
      const id = randomUUID();
      redirectUris.set(id, [client.redirect_uris ?? []].flat());
      return { status: 201, body: { ...client, client_id: id } };
    },
    'GET /authorize': () => ({ status: 200, body: CONSENT_PAGE }),
    'POST /authorize'({ client_id = '', redirect_uri = '', state = '', code_challenge, decision }) {
      if (!redirectUris.get(client_id)?.includes(redirect_uri)) return refusal('invalid_client');
      const back = new URL(redirect_uri);
      back.searchParams.set('state', state);
      if (decision === 'allow') {
        const code = randomUUID();
        challenges.set(code, code_challenge);
        back.searchParams.set('code', code);
      } else back.searchParams.set('error', 'access_denied');
      return { status: 303, headers: { location: back.href } };
    },
    'POST /token'({ code = '', code_verifier = '' }) {
      const challenge = challenges.get(code);
      challenges.delete(code);
      if (challenge !== createHash('sha256').update(code_verifier).digest('base64url'))
        return refusal('invalid_grant');
      const token = randomUUID();
      tokens.add(token);
      return { status: 200, body: { access_token: token, token_type: 'Bearer' } };
    },
    'POST /revoke'({ token = '' }) {
      tokens.delete(token);
      return { status: 200 };
    },
  };
  return { routes, accepts: (token) => tokens.has(token) };
}
