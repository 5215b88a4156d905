import { withoutUndefined } from '../../common/json.js';
import type { PutReply, SecretListing } from '../../protocol/user-tools.js';
import type { Account } from '../options.js';
import type { Loaded } from './load.js';
import { secretsOf } from './secrets-of.js';
import { warningsOf } from './warnings.js';

/** The reply to a save. Secrets are read only if the document uses one. */
export async function savedReply(account: Account, loaded: Loaded): Promise<PutReply> {
  const secrets = secretsOf(loaded).length > 0 ? await listSecrets(account) : [];
  return replyOf(loaded, secrets, account.policy.appToolNames());
}

export async function listSecrets({ uid, store }: Account): Promise<SecretListing[]> {
  return (await store.secrets(uid)).map(({ name, secret }) => ({ name, origin: secret.origin }));
}

export function replyOf(loaded: Loaded, secrets: SecretListing[], appToolNames: Set<string>): PutReply {
  const warnings = warningsOf(loaded, secrets, appToolNames);
  return withoutUndefined({
    name: loaded.name,
    tools: loaded.tools.map((tool) => tool.name),
    skipped: loaded.skipped,
    warnings: warnings.length > 0 ? warnings : undefined,
  });
}
