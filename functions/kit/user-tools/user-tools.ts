import { RekindleError } from '../common/errors.js';
import type * as wire from '../protocol/user-tools.js';
import { currentScope } from '../steps/scope.js';
import type { Tool } from '../tools/tool.js';
import { isDocumentId, parseName } from './documents/names.js';
import { overridingToolStore } from './memory-store.js';
import { type Account, type Policy, type ToolOptions, toPolicy } from './options.js';
import { rateLimit } from './rate-limit.js';
import type { Rotation } from './secrets/manage.js';
import type { ToolStore } from './store.js';

/** What `onCallUserTools` needs, which may be an app's own wrapper. Server code may act for any user, and save any kind. */
export interface UserTools {
  /** The kinds that users may save through `onCallUserTools`. */
  readonly kinds: readonly wire.ToolKind[];
  /** Reads the user's tools afresh, with one query. By default, the user is the signed-in caller. */
  load(uid?: string): Promise<Tool[]>;
  put(uid: string, name: string, tool: wire.ToolDocument, options?: wire.SaveOptions): Promise<wire.PutReply>;
  list(uid: string): Promise<wire.ToolListReply>;
  delete(uid: string, name: string): Promise<{ name: string }>;
  putSecret(uid: string, name: string, secret: wire.SecretInput): Promise<wire.SecretListing>;
  deleteSecret(uid: string, name: string): Promise<{ name: string }>;
  importOpenApi(uid: string, name: string, source: wire.OpenApiImport): Promise<wire.ImportReply>;
  /** Encrypts the user's secrets again with the newest key, so that an older key can be dropped. */
  rotateSecrets(uid: string): Promise<Rotation>;
}

/** What `defineUserTools` gives: `UserTools`, and the operations that a wrapper may leave out. */
export interface DefinedUserTools extends UserTools {
  /** Gives a document another name, which must be free. */
  rename(uid: string, name: string, to: string): Promise<wire.PutReply>;
  /** Lists an OpenAPI document's operations, and saves nothing. */
  previewOpenApi(uid: string, source: wire.OpenApiPreview): Promise<wire.PreviewReply>;
}

/** Counts a user's own request against their rate limit. Server code has none, so this is not public. */
export const ADMIT_REQUEST = Symbol('admit request');
export type LimitedUserTools = DefinedUserTools & {
  [ADMIT_REQUEST]?(uid: string, cost: number): Promise<void>;
};

/** Each operation loads its code on first use, as every function of a project pays for what its entry imports. */
export function createUserTools(
  options: ToolOptions,
  ownStore: ToolStore,
  appToolNames: Policy['appToolNames'],
): LimitedUserTools {
  const policy = toPolicy(options, appToolNames);
  const admit = rateLimit();
  const secrets = () => import('./secrets/manage.js');

  function accountOf(uid: string | undefined): Account {
    if (typeof uid === 'string' && uid) return { uid, policy, store: overridingToolStore() ?? ownStore };
    throw new RekindleError({
      status: 'UNAUTHENTICATED',
      message: 'User tools need a user: call load() in a flow with a signed-in caller, or pass a uid.',
    });
  }

  /** A document made in the console can have an id that `put` would tidy or refuse. */
  async function storedName(uid: string, given: string): Promise<string> {
    const exists =
      typeof given === 'string' && isDocumentId(given) && (await accountOf(uid).store.document(uid, given));
    return exists ? given : parseName(given);
  }

  return {
    kinds: policy.kinds,
    [ADMIT_REQUEST]: (uid, cost) => admit(accountOf(uid), cost),
    load(uid) {
      const { context, journal } = currentScope();
      const loading = import('./documents/load.js');
      return journal.track(loading.then(({ loadTools }) => loadTools(accountOf(uid ?? context.auth?.uid))));
    },
    put: async (uid, name, tool, how) =>
      (await import('./documents/save.js')).putDocument(accountOf(uid), parseName(name), tool, how),
    rename: async (uid, name, to) =>
      (await import('./documents/save.js')).rename(
        accountOf(uid),
        await storedName(uid, name),
        parseName(to, 'to'),
      ),
    list: async (uid) => (await import('./documents/list.js')).listDocuments(accountOf(uid)),
    async delete(uid, given) {
      const name = await storedName(uid, given);
      await accountOf(uid).store.deleteDocument(uid, name);
      return { name };
    },
    putSecret: async (uid, name, secret) =>
      (await secrets()).putSecret(accountOf(uid), parseName(name), secret),
    async deleteSecret(uid, given) {
      const name = parseName(given);
      await accountOf(uid).store.deleteSecret(uid, name);
      return { name };
    },
    importOpenApi: async (uid, name, source) =>
      (await import('./openapi/import.js')).importOpenApi(accountOf(uid), parseName(name), source),
    previewOpenApi: async (uid, source) =>
      (await import('./openapi/import.js')).previewOpenApi(accountOf(uid), source),
    rotateSecrets: async (uid) => (await secrets()).rotateSecrets(accountOf(uid)),
  };
}
