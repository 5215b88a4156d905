import { notFound } from '../../common/errors.js';
import type { Reply, RequestOf } from '../../protocol/index.js';
import { isDetachedId } from '../format/ids.js';
import { cancel } from '../state/run.js';
import { runOf, withRun } from '../state/thread.js';
import { requireRun } from '../storage/segments.js';
import { finishRequest } from './follow.js';
import type { RequestContext } from './request.js';

/** Ends a run or a detached call. Its worker, if it has one, finds out at its next commit or heartbeat. */
export async function cancelRun(context: RequestContext, request: RequestOf<'cancel'>): Promise<Reply> {
  const { repository } = context.worker;
  const { callId } = request;
  let { runId } = request;
  if (callId !== undefined && !isDetachedId(callId))
    throw notFound('run-not-found', 'This thread has no such detached call.');
  const snapshot = await repository.update(request.threadId, async (thread) => {
    // Fixed by the first look, so that losing a race to a new input does not cancel that one.
    runId = (await requireRun(repository, thread, runId)).id;
    const run = runOf(thread, callId ?? runId);
    return run ? withRun(thread, cancel(run, 'cancelled')) : thread;
  });
  return finishRequest(context, snapshot, runId);
}
