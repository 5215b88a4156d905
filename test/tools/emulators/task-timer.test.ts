import { initializeApp } from 'firebase-admin/app';
import { getFunctions } from 'firebase-admin/functions';
import { expect, onTestFinished, test, vi } from 'vitest';
import { choosePorts } from '../../../tools/emulators/ports.js';
import { startTaskTimer } from '../../../tools/emulators/task-timer.js';
import { startLoopbackQueue } from '../../support/loopback-queue.js';

const DAY_MS = 86_400_000;

test('the local stack holds a task until its time, even 30 days ahead, unless it is deleted', async () => {
  const [emulator, { port }] = [await startLoopbackQueue(), await choosePorts(['port'])];
  const timer = await startTaskTimer(port, emulator.host);
  onTestFinished(() => void [timer.close(), emulator.close(), vi.useRealTimers(), vi.unstubAllEnvs()]);
  const delivered: string[] = [];
  emulator.deliver = (_queue, body) => delivered.push(JSON.parse(body).data.name);
  vi.stubEnv('CLOUD_TASKS_EMULATOR_HOST', `127.0.0.1:${port}`);
  const app = initializeApp({ projectId: 'demo-timer', serviceAccountId: 'tasks@example.com' });
  const queue = getFunctions(app).taskQueue('flowTasks');
  const enqueue = (name: string, days: number) =>
    queue.enqueue({ name }, { id: name, scheduleTime: new Date(Date.now() + days * DAY_MS) });
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] });

  await Promise.all([enqueue('month', 30), enqueue('deleted', 1), enqueue('now', 0)]);
  await expect(enqueue('month', 2)).rejects.toMatchObject({ code: 'functions/task-already-exists' });
  await queue.delete('deleted');
  // As when a laptop sleeps: the date moves, and timers do not.
  vi.setSystemTime(Date.now() + 29 * DAY_MS);
  vi.advanceTimersByTime(DAY_MS - 1);
  await enqueue('just-before', 0);
  vi.advanceTimersByTime(1);
  vi.useRealTimers();

  await expect.poll(() => delivered, { timeout: 30_000 }).toEqual(['now', 'just-before', 'month']);
});
