import { isRecord } from '../../functions/kit/common/json.js';
import type { ConsoleApi, EmulatedProject } from './api.js';

interface Account {
  localId: string;
  email?: string;
  customAttributes?: string;
}

/** Firebase Auth's limit. The emulator would store a longer id, and then refuse to sign it in. */
const MAX_UID_LENGTH = 128;

/** The Auth emulator's users. */
export function testUsers({ projectId, hosts }: EmulatedProject): Pick<ConsoleApi, 'users' | 'saveUser'> {
  async function post(path: string, body: object): Promise<{ userInfo?: Account[]; users?: Account[] }> {
    const url = `http://${hosts.auth}/identitytoolkit.googleapis.com/v1/projects/${projectId}/${path}`;
    const headers = { authorization: 'Bearer owner', 'content-type': 'application/json' };
    const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) }).catch(() => {
      throw new Error(`The Auth emulator at ${hosts.auth} does not answer.`);
    });
    const json = await response.json();
    if (!response.ok) throw new Error(`The Auth emulator refused: ${json.error?.message}`);
    return json;
  }

  return {
    async users() {
      const { userInfo = [] } = await post('accounts:query', {});
      return userInfo.map(({ localId, email, customAttributes }) => ({
        uid: localId,
        email,
        claims: JSON.parse(customAttributes || '{}'),
      }));
    },
    async saveUser({ uid, claims = {} }) {
      if (!uid?.trim() || uid.length > MAX_UID_LENGTH)
        throw new Error(`User id must have 1 to ${MAX_UID_LENGTH} characters.`);
      if (!isRecord(claims)) throw new Error('Custom claims must be a JSON object.');
      const { users } = await post('accounts:lookup', { localId: [uid] });
      const isNew = !users?.length;
      if (isNew) await post('accounts', { localId: uid });
      try {
        await post('accounts:update', { localId: uid, customAttributes: JSON.stringify(claims) });
      } catch (error) {
        // Claims can be set only on a user who exists.
        if (isNew) await post('accounts:delete', { localId: uid });
        throw error;
      }
    },
  };
}
