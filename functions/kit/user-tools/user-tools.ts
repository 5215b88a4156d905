import { RekindleError } from '../common/errors.js';
import type * as wire from '../protocol/user-tools.js';
import { currentScope } from '../steps/scope.js';
import type { Tool } from '../tools/tool.js';
import { isDocumentId, parseName } from './documents/names.js';
import { overridingToolStore } from './memory-store.js';
import { type Account, type ToolOptions, toPolicy } from './options.js';
import type { Rotation } from './secrets/manage.js';
import type { ToolStore } from './store.js';

/** Server code may act for any user, and save any kind. */
export interface UserTools {
  /** The kinds that users may save through `onCallUserTools`. */
  readonly kinds: readonly wire.ToolKind[];
  /** Reads the user's tools afresh, with one query. By default, the user is the signed-in caller. */
  load(uid?: string): Promise<Tool[]>;
  put(uid: string, name: string, tool: wire.ToolDocument): Promise<wire.PutReply>;
  list(uid: string): Promise<wire.ToolListReply>;
  delete(uid: string, name: string): Promise<{ name: string }>;
  putSecret(uid: string, name: string, secret: wire.SecretInput): Promise<wire.SecretListing>;
  deleteSecret(uid: string, name: string): Promise<{ name: string }>;
  importOpenApi(uid: string, name: string, source: wire.OpenApiImport): Promise<wire.ImportReply>;
  /** Encrypts the user's secrets again with the newest key, so that an older key can be dropped. */
  rotateSecrets(uid: string): Promise<Rotation>;
}

/** Each operation loads its code on first use, as every function of a project pays for what its entry imports. */
export function createUserTools(options: ToolOptions, ownStore: ToolStore): UserTools {
  const policy = toPolicy(options);
  const secrets = () => import('./secrets/manage.js');

  function accountOf(uid: string | undefined): Account {
    if (typeof uid === 'string' && uid) return { uid, policy, store: overridingToolStore() ?? ownStore };
    throw new RekindleError({
      status: 'UNAUTHENTICATED',
      message: 'User tools need a user: call load() in a flow with a signed-in caller, or pass a uid.',
    });
  }

  return {
    kinds: policy.kinds,
    load(uid) {
      const { context, journal } = currentScope();
      const loading = import('./documents/load.js');
      return journal.track(loading.then(({ loadTools }) => loadTools(accountOf(uid ?? context.auth?.uid))));
    },
    put: async (uid, name, tool) =>
      (await import('./documents/save.js')).putDocument(accountOf(uid), parseName(name), tool),
    list: async (uid) => (await import('./documents/list.js')).listDocuments(accountOf(uid)),
    async delete(uid, given) {
      const { store } = accountOf(uid);
      // A document made in the console can have an id that `put` would tidy or refuse.
      const exists = typeof given === 'string' && isDocumentId(given) && (await store.document(uid, given));
      const name = exists ? given : parseName(given);
      await store.deleteDocument(uid, name);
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
    rotateSecrets: async (uid) => (await secrets()).rotateSecrets(accountOf(uid)),
  };
}
