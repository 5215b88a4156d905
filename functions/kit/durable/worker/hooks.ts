import { linkAbort, untilAborted } from '../../common/abort.js';
import { withoutUndefined } from '../../common/json.js';
import { log, logException } from '../../common/log.js';
import type { Notice, Thread } from '../format/thread.js';
import { replyOf, toInterrupt } from '../state/reply.js';
import { type Snapshot, updateThread } from '../storage/repository.js';
import type { Visit } from './worker.js';

const MAX_FAILURES = 10;
const LEAST_TIME_FOR_HOOKS_MS = 500;

/** Calls the hooks that are owed. One that throws stays owed, to a task or to the thread's next request. */
export async function deliverNotices(visit: Visit, snapshot: Snapshot): Promise<void> {
  const { thread } = snapshot;
  const due = thread.notices.filter(({ worker, dueAt }) => worker === visit.worker || dueAt <= visit.now);
  if (due.length === 0) return;

  const outOfTime = linkAbort();
  const stopTimer = visit.settings.clock.after(
    Math.max(visit.timeLeft, LEAST_TIME_FOR_HOOKS_MS),
    outOfTime.abort,
  );
  const delivered = new Map<string, boolean>();
  await Promise.all(
    due.map(async (notice) => {
      const succeeded = await untilAborted(callHook(visit, thread, notice), outOfTime.signal).then(
        () => true,
        (error: unknown) => logException('A hook threw.', error, { key: notice.key }),
      );
      delivered.set(notice.key, succeeded === true);
    }),
  );
  stopTimer();

  const settle = (current: Thread): Thread => ({
    ...current,
    notices: current.notices.flatMap((notice) => afterDelivery(notice, delivered.get(notice.key))),
  });
  // If this cannot be stored, the hooks are merely called again.
  const notices = (await updateThread(visit, snapshot, settle).catch(() => undefined))?.thread.notices;
  const failures = Math.max(0, ...(notices ?? []).map((notice) => notice.failures));
  if (failures > 0) await visit.enqueue(thread.id, visit.now + 1000 * 2 ** failures);
}

function afterDelivery(notice: Notice, succeeded: boolean | undefined): Notice[] {
  if (succeeded !== false) return succeeded ? [] : [notice];
  if (notice.failures + 1 < MAX_FAILURES) return [{ ...notice, dueAt: 0, failures: notice.failures + 1 }];
  log('ERROR', `A hook threw ${MAX_FAILURES} times, and will not be called again for this event.`, {
    key: notice.key,
  });
  return [];
}

async function callHook(visit: Visit, thread: Thread, { key, runId, about }: Notice): Promise<void> {
  const { uid, settings } = visit;
  if ('interrupt' in about) {
    const open = thread.run.interrupts.find(({ id }) => id === about.interrupt);
    if (open)
      await settings.onInterrupt?.(
        structuredClone({ key, uid, threadId: thread.id, runId, interrupt: toInterrupt(open) }),
      );
    return;
  }
  const { output, ...reply } = await replyOf(visit, thread, runId);
  const ending = {
    output: about.status === 'done' ? output : undefined,
    error: about.error,
    status: about.status,
  };
  await settings.onFinish?.(
    structuredClone(withoutUndefined({ key, uid, ...reply, ...ending, interrupts: [] })),
  );
}
