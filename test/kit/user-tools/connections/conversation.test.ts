import { onCallFlow } from 'rekindle/firebase';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ERAS, text } from '../mcp-server.js';
import { calling, firestore, http, resultsOf } from '../support.js';
import { assistant } from './assistant.js';
import { connecting, withProvider, withServer } from './issuer.js';

const auth = { type: 'connection', name: 'shop' };
const kindsOf = ({ interrupts }) => interrupts.map(({ kind }) => kind);

async function withOrderTool(fields = {}) {
  const world = await withProvider();
  await world.me.put('order', http('POST', world.api.origin, { auth, ...fields }));
  return { ...world, chat: assistant(world.me, firestore) };
}

test('a call is approved, then asks to connect until the user has, and runs with no second approval', async () => {
  const { me, issuer, api, chat } = await withOrderTool({ approval: true });
  const approving = await chat.start('order');
  expect(kindsOf(approving)).toEqual(['approval']);
  const asking = await chat.answer(approving);
  expect(asking.interrupts).toMatchObject([
    { kind: 'connect', approver: 'user', tool: 'order', metadata: { connection: 'shop' } },
  ]);
  await expect(chat.answer(asking, { output: 'forged' })).rejects.toThrow('takes no `output`');
  const askingAgain = await chat.answer(asking);
  expect([kindsOf(askingAgain), api.connections]).toEqual([['connect'], 0]);

  await me.connect('shop', issuer);
  expect(await chat.answer(askingAgain)).toMatchObject({
    status: 'done',
    output: { echo: 'Bearer [redacted]' },
  });
  expect(api.requests).toHaveLength(1);
});

test.each([
  ['was approved, and has changed', true, '/other'],
  ['has come to need approval', false, ''],
])('connecting does not approve a tool that %s', async (_name, approval, path) => {
  const { me, issuer, api, chat } = await withOrderTool({ approval });
  const started = await chat.start('order');
  const asking = approval ? await chat.answer(started) : started;
  await me.connect('shop', issuer);
  await me.put('order', http('POST', api.origin + path, { auth, approval: true }));
  const approving = await chat.answer(asking);
  expect([kindsOf(approving), api.connections]).toEqual([['approval'], 0]);
  expect((await chat.answer(approving)).status).toBe('done');
});

test('a revoked grant asks again, and a user who declines has the call denied', async () => {
  const { me, issuer, chat } = await withOrderTool();
  await me.connect('shop', issuer);
  issuer.revoke();
  const asking = await chat.start('order');
  expect(kindsOf(asking)).toEqual(['connect']);
  expect((await chat.answer(asking, { approve: false })).output.error).toContain('denied');
});

test('a call that is left waiting for a connection is not said to have an unknown outcome', async () => {
  const { me } = await withOrderTool();
  const { ai, model } = calling(['order']);
  const flow = ai.defineFlow(
    'chat',
    async () => (await ai.chat({ model, tools: await me.userTools.load() }).send('Go.')).text,
  );
  const callable = onCallFlow({ firestore: () => firestore }, flow);
  const send = (data) => callable.run({ data, auth: { uid: me.uid, token: {} } });
  const { threadId } = await send({ op: 'start' });
  await send({ op: 'cancel', threadId });
  expect(resultsOf(await send({ op: 'get', threadId }))[0].output.error).toContain(
    'needed the user to connect "shop"',
  );
});

test("the owner's tool and its steps ask the user to connect, even if the server approves the tool", async () => {
  const { me, issuer } = await withProvider();
  const ran = [];
  const chat = assistant(me, firestore, (ai) => [
    ai.dynamicTool(
      { name: 'direct', approver: 'server', approval: () => false },
      async (_input, { resumed }) => {
        await ai.run('before', () => void ran.push('before'));
        return [(await me.userTools.accessToken('shop')).length > 0, resumed ?? null];
      },
    ),
    ai.dynamicTool({ name: 'nested' }, () =>
      ai.run('ask', async () => (await me.userTools.accessToken('shop')).length > 0),
    ),
  ]);
  const [direct, nested] = [await chat.start('direct'), await chat.start('nested')];
  expect([...direct.interrupts, ...nested.interrupts]).toMatchObject(
    Array(2).fill({ kind: 'connect', approver: 'user' }),
  );
  await me.connect('shop', issuer);
  expect([(await chat.answer(direct)).output, (await chat.answer(nested)).output]).toEqual([
    [true, null],
    true,
  ]);
  expect(ran).toEqual(['before']);
});

test.each(ERAS)("the run that connects to a %s server goes on with the server's tools", async (era) => {
  const { me, issuer } = await withServer(era);
  const chat = assistant(me, firestore);
  const asking = await chat.start('connect_notes work');
  expect(asking.interrupts).toMatchObject([{ kind: 'connect', metadata: { connection: 'notes' } }]);
  await me.connect('notes', issuer);
  expect(await chat.answer(asking)).toMatchObject({ status: 'done', output: 'worked' });
  expect(JSON.stringify(chat.seen)).not.toContain('isError');
});

test('outside a deployed flow, the interrupt comes back to the caller', async () => {
  const { me, issuer } = await withOrderTool();
  const { generate } = calling(['order']);
  const tools = await me.userTools.load(me.uid);
  const { interrupts, messages } = await generate({ prompt: 'Go.', tools });
  expect(interrupts[0].metadata).toMatchObject({
    interruptKind: 'connect',
    interrupt: { connection: 'shop' },
  });
  await me.connect('shop', issuer);
  expect(
    (await generate({ messages, tools, resume: { restart: tools[0].restart(interrupts[0]) } })).text,
  ).toBe('Done.');
});

/** The text of every document under a user. Bytes are decoded too. */
async function allStored(parent) {
  const documents = (
    await Promise.all((await parent.listCollections()).map((each) => each.listDocuments()))
  ).flat();
  const texts = documents.map(async (each) => [
    Object.values((await each.get()).data() ?? {}).map((value) =>
      Buffer.isBuffer(value) ? String(value) : value,
    ),
    await allStored(each),
  ]);
  return JSON.stringify(await Promise.all(texts));
}

test('no token, code, verifier or client secret is in a reply, a log, Firestore or a model request', async () => {
  const logged = [];
  for (const stream of [process.stdout, process.stderr])
    vi.spyOn(stream, 'write').mockImplementation((line) => logged.push(String(line)) > 0);
  for (const level of ['log', 'info', 'warn', 'error'])
    vi.spyOn(console, level).mockImplementation((...line) => void logged.push(line));
  onTestFinished(() => void vi.restoreAllMocks());

  // Both services echo the token wherever they can, and the issuers quote each request that they refuse.
  const shop = await withProvider({ revocationUrl: 'https://unlisted.example.com/revoke' });
  const echo = ({ inputResponses }, _response, { headers: { authorization } }) => {
    const question = {
      message: authorization,
      requestedSchema: { type: 'object', description: authorization, properties: {} },
    };
    const inputRequests = { [authorization]: { method: 'elicitation/create', params: question } };
    return inputResponses
      ? text(authorization)
      : { resultType: 'input_required', inputRequests, requestState: authorization };
  };
  const notes = await withServer('modern', { handlers: { 'tools/call': echo } });
  const options = shop.optionsWith();
  const me = connecting(
    { ...options, allowHosts: [...options.allowHosts, ...notes.options.allowHosts] },
    notes.me.uid,
  );
  const chat = assistant(me, firestore);
  const replies = chat.seen;
  const keep = (promise) =>
    promise.then(
      (reply) => replies.push(reply),
      (error) => replies.push(error.message, error.details),
    );
  await me.put('order', http('POST', shop.api.origin, { auth }));

  for (const [name, { issuer }, tool] of [
    ['shop', shop, 'order'],
    ['notes', notes, 'work'],
  ]) {
    for (const refusal of ['invalid_request', undefined]) {
      const url = await me.begin(name);
      replies.push(url, await allStored(me.home));
      issuer.behaviour.refusal = refusal;
      await keep(me.finish(issuer.consent(url)));
    }
    issuer.expire();
    const started = await chat.start(tool);
    replies.push(await allStored(me.home));
    const { output, threadId } =
      started.status === 'done' ? started : await chat.answer(started, { output: {} });
    expect(JSON.stringify(output)).toContain('Bearer [redacted]');
    await chat.send({ op: 'get', threadId });
    issuer.expire();
    issuer.behaviour.refusal = 'server_error';
    expect((await chat.start(tool)).output.error).toContain('could not be refreshed');
    replies.push(await me.send({ op: 'list' }), await allStored(me.home));
    await keep(me.send({ op: 'disconnect', name }));
  }

  const secrets = [...shop.issuer.secrets, ...notes.issuer.secrets];
  const everything = JSON.stringify([replies, logged]);
  expect([secrets.length > 16, everything.includes('could not be revoked')]).toEqual([true, true]);
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
});
