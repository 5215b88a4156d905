import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { startTestStack, type TestStack } from '../support/stack.js';

const WAIT_SECONDS = 5;
const LONG = { timeout: 400_000 };

// The instance that first reports one of these is killed, so each story loses one on its way.
const fatal = new Set(['remind/speaking', 'render/woken', 'discount/speaking', 'refund/begun']);
const reports: { what: string; data: any }[] = [];
const reported = (wanted: string) => reports.filter(({ what }) => what === wanted).map(({ data }) => data);
let stack: TestStack;

const server = createServer(async (request, response) => {
  const [what, data] = [request.url!.slice(1), (await json(request)) as object];
  reports.push({ what, data });
  // The service calls back twice before it has even answered, so the event comes before its wait.
  for (const url of what === 'render/submitted' ? ['first.mp4', 'again.mp4'] : []) {
    const body = JSON.stringify({ ...data, deliveryId: 'delivery-1', url });
    const headers = { 'content-type': 'application/json' };
    reports.push({
      what: 'webhook',
      data: (await fetch(stack.url('webhook'), { method: 'POST', headers, body })).status,
    });
  }
  response.end(fatal.delete(what) ? 'die' : '');
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as { port: number };
  const env = { EFFECTS_URL: `http://127.0.0.1:${port}`, WAIT_SECONDS: String(WAIT_SECONDS) };
  stack = await startTestStack({ entry: 'test/e2e/fixtures/later-app.ts', env });
});

afterAll(async () => {
  await stack?.stop();
  server.close().closeAllConnections();
});

/** A user, named after the tool, who asks for it. */
async function ask(uid: string) {
  const user = await stack.signIn(uid);
  const reply = await user.call<any>('assistant', { op: 'start', input: `call ${uid}` });
  const { threadId, runId } = reply;
  expect(reply).toMatchObject({ status: 'done', output: 'Noted.' });
  const office = (method: string, options: object) => user.call<any>('backOffice', [method, options]);
  return {
    threadId,
    office,
    say: (input: string) => user.call<any>('assistant', { op: 'start', threadId, input }),
    steps: async () => (await office('steps', { uid, threadId, runId })).steps,
    /** What the assistant says unasked. Until it has, nothing but tasks calls the flow. */
    async news() {
      await vi.waitUntil(() => reported(`${uid}/told`).length > 0, { timeout: 360_000 });
      const thread = await user.call<any>('assistant', { op: 'get', threadId });
      expect(thread.detached).toBeUndefined();
      expect([...fatal].filter((what) => what.startsWith(uid))).toEqual([]);
      return thread.messages.map(({ content }) => content[0].text).filter((text) => text?.startsWith('News'));
    },
  };
}

test.concurrent('a reminder speaks in its thread, once, when it is due', LONG, async () => {
  const { news, steps } = await ask('remind');

  expect(await news()).toEqual([expect.stringContaining('Water the plants')]);
  const { until, endedAt, startedAt } = (await steps()).find(({ kind }) => kind === 'sleep');
  expect(until - startedAt).toBeGreaterThan((WAIT_SECONDS - 1) * 1000);
  expect(endedAt).toBeGreaterThanOrEqual(until);
});

test.concurrent(
  "a webhook's event, sent before its wait and sent twice, finishes a job once",
  LONG,
  async () => {
    const { news } = await ask('render');

    expect(await news()).toEqual([expect.stringContaining('{"film":{"url":"first.mp4"},"repeat":"none"}')]);
    expect(reported('webhook')).toEqual([200, 200]);
    expect(reported('render/published')).toEqual([{ url: 'first.mp4' }]);
  },
);

test.concurrent('an approval is denied at its deadline', LONG, async () => {
  const { news, steps } = await ask('discount');

  expect(await news()).toEqual([expect.stringMatching(/expired|in time|deadline/)]);
  expect(reported('discount/given')).toEqual([]);
  expect(await steps()).toContainEqual(expect.objectContaining({ name: 'discount', state: 'denied' }));
});

test.concurrent(
  'a manager approves a refund after three more messages, and the timeline says who and when',
  LONG,
  async () => {
    const { news, steps, say, office, threadId } = await ask('refund');
    for (const text of ['Thanks', 'Any news?', 'Hello?']) expect((await say(text)).detached).toHaveLength(1);
    const waiting = async () =>
      (await office('list', { approver: 'server' })).threads.find((row) => row.threadId === threadId);
    const { uid, interrupts } = await vi.waitUntil(waiting, { timeout: 240_000, interval: 1000 });

    const before = Date.now();
    const answers = [{ id: interrupts[0].id, approve: true }];
    await office('resume', { uid, threadId, answers, by: 'manager-7', background: true });
    const after = Date.now();

    expect(await news()).toEqual([expect.stringContaining('Refunded')]);
    expect(reported('refund/paid')).toEqual(['manager-7']);
    expect(await waiting()).toBeUndefined();
    const { answer } = (await steps()).find((step) => step.answer);
    expect(answer).toEqual({
      type: 'approve',
      by: 'manager-7',
      at: expect.toSatisfy((at) => at >= before && at <= after),
    });
  },
);
