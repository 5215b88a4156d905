import { Firestore } from 'firebase-admin/firestore';
import { OAuth2Client } from 'google-auth-library';
import { rekindle } from 'rekindle';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deploy, payTool } from './harness.js';

test('under preferRest, a repeated requestId and racing answers have one effect', async () => {
  // Over REST the client looks for real credentials even on the emulator, unless it is given some.
  const authClient = new OAuth2Client();
  authClient.setCredentials({ access_token: 'owner' });
  const db = new Firestore({ projectId: 'demo-rekindle', preferRest: true, authClient });
  const ai = rekindle();
  const { pay, paid } = payTool(ai);
  const flow = ai.defineFlow('pay', (amount) => pay({ amount }));
  const { user } = await deploy(flow, { firestore: () => db });

  const paused = await user.start(5, { requestId: 'r' });
  expect(await user.start(5, { requestId: 'r' })).toEqual(paused);
  const replies = await Promise.all([1, 2, 3].map(() => user.answer(paused)));
  expect([replies.map(({ status }) => status), paid]).toEqual([['done', 'done', 'done'], [5]]);
});

test("an instance's start-up counts towards its first request's time, and not a later one's", async () => {
  vi.stubEnv('K_SERVICE', 'pay');
  const uptime = vi.spyOn(process, 'uptime').mockReturnValue(200);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    uptime.mockRestore();
  });
  const ai = rekindle();
  const { pay, paid } = payTool(ai, { approval: false, timeoutSeconds: 120 });
  const { user } = await deploy(
    ai.defineFlow('pay', () => pay({ amount: 1 })),
    { timeoutSeconds: 300 },
  );

  const handedOff = await user.start();
  expect([handedOff.status, paid]).toEqual(['running', []]);
  uptime.mockReturnValue(205);
  expect([(await user.resume(handedOff)).status, paid]).toEqual(['done', [1]]);
});
