import type { RecordedOutcome } from '../durable/format/results.js';
import type { ToolRequest, ToolResponsePart } from '../messages/message.js';

/** How a call ended. */
export interface Outcome extends RecordedOutcome {
  /** The very value returned or thrown. Never recorded, so only an in-memory caller gets it. */
  original?: { value: unknown };
}

export function denied(reason?: string): Outcome {
  const message = `This call was denied.${reason ? ` Reason: ${reason}` : ''}`;
  return { error: { status: 'PERMISSION_DENIED', reason: 'denied', message } };
}

export function notRun(): Outcome {
  const message = 'This call was not run: the conversation moved on first.';
  return { error: { status: 'ABORTED', reason: 'not-run', message, retryable: false } };
}

export function notConnected(connection: string): Outcome {
  const message = `This call stopped where it needed the user to connect "${connection}", and the conversation moved on.`;
  return { error: { status: 'ABORTED', reason: 'connection-required', message, retryable: false } };
}

export function unconfirmed(why = 'it was started, and gave no result'): Outcome {
  const message = `Outcome unknown: this call may or may not have taken effect (${why}). Check before repeating it.`;
  return { error: { status: 'UNKNOWN', reason: 'unconfirmed', message } };
}

/** What the model is told. Only a `RekindleError`'s text is safe to show it. */
export function toResponsePart({ name, ref }: ToolRequest, outcome: Outcome): ToolResponsePart {
  const { error, content, editedInput } = outcome;
  const output = error
    ? { error: error.reason ? error.message : `The tool "${name}" failed with an internal error.` }
    : (outcome.output ?? null);
  const part: ToolResponsePart = { toolResponse: { name, ref, output, ...(content && { content }) } };
  if (error) part.metadata = { isError: true };
  if (editedInput !== undefined) part.metadata = { ...part.metadata, editedInput };
  return part;
}

/** What the model is told in the place of a detached call's result. */
export function pending(callId: string): Outcome {
  const note =
    'This call goes on by itself. Its outcome will be added to the conversation when it ends. Do not make it again.';
  return { output: { status: 'pending', callId, note } };
}
