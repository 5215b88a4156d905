import { initializeApp } from 'firebase/app';
import { connectAuthEmulator, initializeAuth, signInWithCustomToken } from 'firebase/auth';
import { connectFirestoreEmulator, getFirestore } from 'firebase/firestore';
import { connectFunctionsEmulator, type Functions, getFunctions } from 'firebase/functions';
import type { EmulatedProject, FunctionInfo, TestUser } from '../../api.js';

export interface Caller {
  /** Differs for each sign-in. */
  id: string;
  user: TestUser;
  functionsFor(target: FunctionInfo): Functions;
}

/** Each sign-in has an app of its own, so a request still in flight never goes out as the next user. */
export async function signIn({ projectId, region, hosts }: EmulatedProject, user: TestUser): Promise<Caller> {
  const app = initializeApp({ projectId, apiKey: 'emulator' }, crypto.randomUUID());
  const auth = initializeAuth(app);
  connectAuthEmulator(auth, `http://${hosts.auth}`, { disableWarnings: true });
  // The Auth emulator takes plain JSON in place of a signed token.
  await signInWithCustomToken(auth, JSON.stringify({ uid: user.uid }));

  connectFirestoreEmulator(getFirestore(app), ...hostAndPort(hosts.firestore));
  return {
    id: app.name,
    user,
    functionsFor(target) {
      const functions = getFunctions(app, target.region ?? region);
      connectFunctionsEmulator(functions, ...hostAndPort(hosts.functions));
      return functions;
    },
  };
}

function hostAndPort(host: string): [string, number] {
  const { hostname, port } = new URL(`http://${host}`);
  return [hostname, Number(port)];
}
