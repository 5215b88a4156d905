import { type App, deleteApp, initializeApp } from 'firebase-admin/app';
import { type Firestore, getFirestore } from 'firebase-admin/firestore';
import { startFirestore } from '../emulators/firestore.js';

type WireClient = typeof import('../../test/support/callable-server.js').wireClient;
export type Caller = ReturnType<WireClient>;

export interface Emulated {
  /** The environment in which a measured process finds Firestore, and takes unsigned tokens. */
  env: NodeJS.ProcessEnv;
  db: Firestore;
  wireClient: WireClient;
}

/** Runs `measure` in a project of its own on the Firestore emulator, and empties it afterwards. */
export async function withFirestore(
  env: NodeJS.ProcessEnv,
  measure: (emulated: Emulated) => Promise<void>,
): Promise<void> {
  const { host, service } = await startFirestore();
  const projectId = `demo-bench-${process.pid}`;
  const emulated = {
    FIRESTORE_EMULATOR_HOST: host,
    METADATA_SERVER_DETECTION: 'none',
    GCLOUD_PROJECT: projectId,
  };
  Object.assign(process.env, emulated);
  const { wireClient } = await import('../../test/support/callable-server.js');
  const { FIREBASE_DEBUG_MODE, FIREBASE_DEBUG_FEATURES } = process.env;
  const app: App = initializeApp({ projectId });
  try {
    const signIn = { FIREBASE_DEBUG_MODE, FIREBASE_DEBUG_FEATURES };
    await measure({ env: { ...env, ...emulated, ...signIn }, db: getFirestore(app), wireClient });
  } finally {
    await deleteApp(app);
    await fetch(`http://${host}/emulator/v1/projects/${projectId}/databases/(default)/documents`, {
      method: 'DELETE',
    });
    await service?.stop();
  }
}
