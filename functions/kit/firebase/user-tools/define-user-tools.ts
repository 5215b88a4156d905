import type { Firestore } from 'firebase-admin/firestore';
import type { ToolOptions } from '../../user-tools/options.js';
import { createUserTools, type DefinedUserTools } from '../../user-tools/user-tools.js';
import { defaultFirestore } from '../firestore.js';
import { servedToolNames } from '../served-flows.js';
import { firestoreToolStore } from './firestore-tool-store.js';

export interface UserToolsOptions extends ToolOptions {
  /** Default: the default app's default database. */
  firestore?: Firestore | (() => Firestore);
}

/** Tools that each user keeps in Firestore, under `rekindleUsers/{uid}/rekindleTools`. */
export function defineUserTools(options: UserToolsOptions = {}): DefinedUserTools {
  const { firestore = defaultFirestore } = options;
  return createUserTools(
    options,
    firestoreToolStore(typeof firestore === 'function' ? firestore : () => firestore),
    servedToolNames,
  );
}
