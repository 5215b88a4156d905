import { once } from 'node:events';
import { userTools } from '../../../functions/app/user-tools.js';

// An instance of the example app that, at its parent's word, calls one of a user's tools ten times at once.

const [uid, name] = process.argv.slice(2);
const tool = (await userTools.load(uid)).find((each) => each.name === name);
process.send('ready');
await once(process, 'message');
const settled = await Promise.allSettled(Array.from({ length: 10 }, () => tool({})));
process.send(
  settled.map(({ reason }) => reason?.message ?? 'ok'),
  () => process.exit(),
);
