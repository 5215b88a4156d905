import { HttpsError, onCall } from 'firebase-functions/https';
import { bareLoop } from '../contenders/bare-loop.js';
import { probeCallable } from '../probes/callable.js';
import { db, readTools } from './stored-tools.js';

// One query and one write. It cannot pause, and a crash loses the turn.
const assistant = onCall(async ({ auth, data }) => {
  if (!auth) throw new HttpsError('unauthenticated', 'Sign in first.');
  const tools = await readTools(auth.uid);
  const { text, contents } = await bareLoop(data.input, tools, ({ name, args }) =>
    tools.find((tool) => tool.name === name)?.run(args),
  );
  const chat = await db.collection(`users/${auth.uid}/chats`).add({ contents: JSON.stringify(contents) });
  return { threadId: chat.id, output: text };
});

await probeCallable(assistant);
