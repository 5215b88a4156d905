import { linkAbort, untilAborted } from '../../common/abort.js';
import { withoutUndefined } from '../../common/json.js';
import { log, logException } from '../../common/log.js';
import type { HookCall, Thread } from '../format/thread.js';
import { toInterrupt, toReply } from '../state/reply.js';
import { interruptsOf } from '../state/thread.js';
import type { Snapshot } from '../storage/repository.js';
import { requireRun } from '../storage/segments.js';
import type { Worker } from './worker.js';

const MAX_FAILURES = 10;
const LEAST_TIME_FOR_HOOKS_MS = 500;

/** Calls the hooks that are owed. One that throws stays owed, to a task or to the thread's next request. */
export async function callHooks(worker: Worker, snapshot: Snapshot): Promise<void> {
  const { thread } = snapshot;
  const due = thread.notices.filter((owed) => owed.worker === worker.id || owed.dueAt <= worker.now);
  if (due.length === 0) return;

  const outOfTime = linkAbort();
  const stopTimer = worker.settings.clock.after(
    Math.max(worker.timeLeft, LEAST_TIME_FOR_HOOKS_MS),
    outOfTime.abort,
  );
  const delivered = new Map<string, boolean>();
  await Promise.all(
    due.map(async (call) => {
      const succeeded = await untilAborted(callHook(worker, thread, call), outOfTime.signal).then(
        () => true,
        (error: unknown) => logException('A hook threw.', error, { key: call.key }),
      );
      delivered.set(call.key, succeeded === true);
    }),
  );
  stopTimer();

  const settle = (current: Thread): Thread => ({
    ...current,
    notices: current.notices.flatMap((call) => afterDelivery(call, delivered.get(call.key))),
  });
  // If this cannot be stored, the hooks are merely called again.
  const notices = (await worker.repository.update(snapshot, settle).catch(() => undefined))?.thread.notices;
  const failures = Math.max(0, ...(notices ?? []).map((call) => call.failures));
  if (failures > 0) await worker.watchdog.enqueue(thread.id, worker.now + 1000 * 2 ** failures);
}

function afterDelivery(call: HookCall, succeeded: boolean | undefined): HookCall[] {
  if (succeeded !== false) return succeeded ? [] : [call];
  if (call.failures + 1 < MAX_FAILURES) return [{ ...call, dueAt: 0, failures: call.failures + 1 }];
  log('ERROR', `A hook threw ${MAX_FAILURES} times, and will not be called again for this event.`, {
    key: call.key,
  });
  return [];
}

async function callHook(worker: Worker, thread: Thread, { key, runId, about }: HookCall): Promise<void> {
  const { uid, settings } = worker;
  if ('interrupt' in about) {
    const found = interruptsOf(thread).find(({ open }) => open.id === about.interrupt);
    if (found)
      await settings.onInterrupt?.(
        structuredClone({
          key,
          uid,
          threadId: thread.id,
          runId,
          interrupt: toInterrupt(found.open, found.run),
        }),
      );
    return;
  }
  if ('closed' in about) {
    const { closed: interrupt, how, by, at } = about;
    const event = {
      key,
      uid,
      threadId: thread.id,
      runId,
      interrupt,
      how,
      by,
      at: new Date(at).toISOString(),
    };
    await settings.onInterruptClosed?.(structuredClone(withoutUndefined(event)));
    return;
  }
  const { output, ...reply } = toReply(
    thread,
    await requireRun(worker.repository, thread, runId),
    worker.now,
  );
  const ending = {
    output: about.status === 'done' ? output : undefined,
    error: about.error,
    status: about.status,
  };
  await settings.onFinish?.(
    structuredClone(withoutUndefined({ key, uid, ...reply, ...ending, interrupts: [] })),
  );
}

/** Tells of the interrupts that were open in a thread that has been deleted. Nothing is left to store a failure in. */
export async function callHooksOfDeleted({ uid, settings, now }: Worker, thread: Thread): Promise<void> {
  const calls = interruptsOf(thread).map(async ({ run, open }) => {
    const about = { key: `${open.id}-closed`, uid, threadId: thread.id, runId: run.call?.runId ?? run.id };
    await settings.onInterruptClosed?.({
      ...about,
      interrupt: toInterrupt(open, run),
      how: 'deleted',
      at: new Date(now).toISOString(),
    });
  });
  await Promise.all(
    calls.map((call) => call.catch((error: unknown) => logException('A hook threw.', error))),
  );
}
