import { randomUUID } from 'node:crypto';
import { getFirestore } from 'firebase-admin/firestore';
import { eraseUser } from 'rekindle/firebase';
import { expect, test } from 'vitest';
import { call, withGemini } from '../../support/gemini.js';
import { chatFlow, deploy, payTool } from './harness.js';

const liveOf = async (uid) =>
  (await getFirestore().collection(`rekindleLive/${uid}/rekindleLiveThreads`).get()).docs;

test('a live document follows its thread, in the same commits, and goes with it', async () => {
  const { ai } = await withGemini([call('pay', { amount: 5 }), 'Paid.']);
  const flow = chatFlow(ai, [payTool(ai).pay]);
  const { user } = await deploy(flow, { live: true });
  const paused = await user.start('Pay \ud83d');
  const { threadId, runId } = paused;

  const head = await getFirestore().doc(`rekindleUsers/${user.uid}/rekindleThreads/${threadId}`).get();
  const [live] = await liveOf(user.uid);
  expect([live.id, live.updateTime]).toEqual([threadId, head.updateTime]);
  expect(live.data()).toEqual({
    flow: 'assistant',
    status: 'interrupted',
    title: 'Pay \ufffd',
    runId,
    openInterrupts: 1,
    updatedAt: head.get('updatedAt'),
    expireAt: head.get('expireAt'),
  });

  await user.answer(paused, { approve: true });
  await user.send({ op: 'rename', threadId, title: 'Rent' });
  expect((await liveOf(user.uid))[0].data()).toMatchObject({
    status: 'done',
    openInterrupts: 0,
    title: 'Rent',
  });

  const withoutLive = await deploy(flow, {}, user.uid);
  await withoutLive.user.send({ op: 'delete', threadId });
  expect(await liveOf(user.uid)).toEqual([]);
});

test('only a live flow writes live documents, never under another uid, and eraseUser removes them', async () => {
  const { ai } = await withGemini([]);
  const flow = ai.defineFlow('echo', (input) => input);
  const uid = randomUUID();
  await (await deploy(flow, {}, uid)).user.start('a');
  expect(await liveOf(uid)).toEqual([]);

  await (await deploy(flow, { live: true }, `${uid}/x`)).user.start('b');
  await (await deploy(flow, { live: true }, `${uid}%2fx`)).user.start('c');
  expect((await liveOf(`${uid}%2fx`)).map((live) => live.get('title'))).toEqual(['c']);
  await eraseUser(`${uid}%2fx`);
  expect(await liveOf(`${uid}%2fx`)).toEqual([]);
});
