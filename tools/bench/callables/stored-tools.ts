import { initializeApp } from 'firebase-admin/app';
import { getFirestore } from 'firebase-admin/firestore';
import type { Definition } from '../contenders/contender.js';

export const db = getFirestore(initializeApp());

export interface StoredTool extends Definition {
  run(input: object): Promise<unknown>;
}

/** What an app without Rekindle would write: it trusts the documents, and guards no request. */
export async function readTools(uid: string): Promise<StoredTool[]> {
  const { docs } = await db.collection(`rekindleUsers/${uid}/rekindleTools`).get();
  return docs.map((snapshot) => {
    const { description, inputSchema, request } = snapshot.data();
    return {
      name: snapshot.id,
      description,
      inputSchema: JSON.parse(inputSchema),
      run: async (input) => (await fetch(`${request.url}?${new URLSearchParams({ ...input })}`)).json(),
    };
  });
}
