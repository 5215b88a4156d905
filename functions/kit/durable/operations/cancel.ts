import type { Reply, RequestOf } from '../../protocol/index.js';
import { cancel, isOver } from '../state/run.js';
import { withRun } from '../state/thread.js';
import { requireRun } from '../storage/segments.js';
import { finishRequest } from './follow.js';
import type { RequestContext } from './request.js';

/** Ends a run. Its worker, if it has one, finds out at its next commit or heartbeat. */
export async function cancelRun(context: RequestContext, request: RequestOf<'cancel'>): Promise<Reply> {
  const { repository, settings, watchdog } = context.worker;
  let { runId } = request;
  const snapshot = await repository.update(request.threadId, async (thread) => {
    // Fixed by the first look, so that losing a race to a new input does not cancel that one.
    runId = (await requireRun(repository, thread, runId)).id;
    if (runId !== thread.run.id || isOver(thread.run)) return thread;
    if (settings.onFinish) await watchdog.watchCommit(thread);
    return withRun(thread, cancel(thread.run));
  });
  return finishRequest(context, snapshot, runId);
}
