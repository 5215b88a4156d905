import { withoutUndefined } from '../../common/json.js';
import { toJson } from '../../common/to-json.js';
import type * as wire from '../../protocol/user-tools.js';
import type { Account } from '../options.js';
import { type Loaded, loadDocuments } from './load.js';
import { replyOf } from './save.js';

export async function listDocuments(account: Account): Promise<wire.ToolListReply> {
  const { uid, store, policy } = account;
  const [documents, secrets] = await Promise.all([loadDocuments(account), store.secrets(uid)]);
  return {
    documents: documents.map(listingOf),
    secrets: secrets.map(({ name, secret }) => ({ name, origin: secret.origin })),
    catalog: Array.from(policy.catalog, ([name, { config, settings }]) =>
      withoutUndefined({ name, description: config.description ?? '', settingsSchema: settings?.json() }),
    ),
    kinds: [...policy.kinds],
  };
}

function listingOf(loaded: Loaded): wire.DocumentListing {
  const { kind, document, problem } = loaded;
  const enabled = document?.enabled !== false;
  return withoutUndefined({ ...replyOf(loaded), kind, enabled, problem, tool: editable(loaded) });
}

function editable({ document }: Loaded): wire.ToolDocument | undefined {
  try {
    return document && (toJson(document, 'The tool') as unknown as wire.ToolDocument);
  } catch {
    // Nested too deeply to send, which must not hide the rest of the list.
    return undefined;
  }
}
