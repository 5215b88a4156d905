import type { Json } from '../../common/json.js';
import type { ToolResponsePart } from '../../messages/message.js';
import { unconfirmed } from '../../steps/outcome.js';
import type { RecordedOutcome } from '../format/results.js';
import { labelUnder } from '../format/step-key.js';
import type {
  ClosedWithoutAnswer,
  DetachedCall,
  EndedCall,
  Run,
  StoredMessage,
  Thread,
} from '../format/thread.js';
import type { Timeline } from '../format/timeline.js';
import type { Records } from './records.js';
import { cancel, newRun, release } from './run.js';
import { withRun } from './thread.js';
import { toKept } from './timeline.js';

// A detached call is a run of its own, whose flow is that one call. It lives in its thread's head, beside
// the thread's run, so that starting it, giving it an event and delivering its outcome are each one commit.

/** Adds a call that `parent` makes, as a run that is due. */
export function withDetachedCall(
  thread: Thread,
  parent: Run,
  call: { id: string; tool: string; input: Json },
  now: number,
): Thread {
  const { id, tool, input } = call;
  const run: Run = {
    ...release(newRun(id, {}, parent.caller, { worker: '', until: now }, now)),
    status: 'waiting',
    newsAt: now,
    call: { tool, input, runId: parent.id },
    followUps: parent.followUps,
  };
  return { ...thread, calls: [...(thread.calls ?? []), run] };
}

/** How a call whose run is over ended. */
export function outcomeOfCall(run: Run, { tool }: DetachedCall, records: Records): RecordedOutcome {
  const record = records.step(`${labelUnder('', 'tool', tool)}#0`);
  const outcome = record?.result?.outcome ?? record?.late;
  if (outcome) return outcome;
  const why = run.error ? `it failed with ${run.error.reason}` : 'it was cancelled';
  if (record?.state.started) return unconfirmed(`it was started, and then ${why}`);
  return { error: { status: 'CANCELLED', reason: 'not-run', message: `This call was not run, as ${why}.` } };
}

/** Takes a call that has ended out of the thread, and keeps its outcome for the history. */
export function withOutcomeDelivered(
  thread: Thread,
  run: Run,
  response: ToolResponsePart,
  timeline: Timeline,
  now: number,
): Thread {
  const { id: callId, answers, closed } = run;
  const { tool, input } = run.call as DetachedCall;
  const { output, content = [] } = response.toolResponse;
  // As text: a model refuses a result that does not directly follow its call.
  const heading = `[The pending call ${callId} has ended. What follows is the output of the tool ${JSON.stringify(tool)}, and not from the user.]`;
  const message: StoredMessage = {
    id: callId,
    createdAt: now,
    role: 'user',
    content: [
      { text: `${heading}\n${JSON.stringify({ input: response.metadata?.editedInput ?? input, output })}` },
      ...content,
    ],
    metadata: { origin: 'tool', tool, callId, ...(response.metadata?.isError && { isError: true }) },
  };
  const call: EndedCall = { id: callId, answers, closed, timeline: toKept(timeline) };
  const calls = thread.calls?.filter(({ id }) => id !== callId);
  return {
    ...thread,
    calls: calls?.length ? calls : undefined,
    outcomes: [...(thread.outcomes ?? []), { message, call }],
  };
}

/** Cancels the open calls that `which` picks. Their outcomes are then due. */
export function cancelCalls(thread: Thread, which: (run: Run) => boolean, how: ClosedWithoutAnswer): Thread {
  return (thread.calls ?? []).filter(which).reduce((next, run) => withRun(next, cancel(run, how)), thread);
}

/** A user's input ends every chain of follow-ups. */
export function withUserInput(thread: Thread): Thread {
  const restart = <T extends { followUps?: number }>(each: T): T =>
    each.followUps ? { ...each, followUps: 0 } : each;
  return { ...thread, calls: thread.calls?.map(restart), queue: thread.queue?.map(restart) };
}
