import type { ReactNode } from 'react';
import type { Message, Part } from 'rekindle/client';
import type { UseFlow } from 'rekindle/react';
import type { TimelineStep } from '../../api.js';
import { Badge, Json, Result } from '../parts.js';

export interface CallView {
  name: string;
  state: string;
  input?: unknown;
  output?: unknown;
  content?: Part[];
}

/** What is known of a call, from the best source that there is: its stored result, its stream, or its step. */
export function viewOf(
  request: NonNullable<Part['toolRequest']>,
  known: { result?: Part; live?: UseFlow['calls'][number]; step?: TimelineStep },
): CallView {
  const { result, live, step } = known;
  const { name } = request;
  const input = result?.metadata?.editedInput ?? live?.input ?? step?.input ?? request.input;
  if (result)
    return {
      name,
      input,
      output: result.toolResponse?.output,
      content: result.toolResponse?.content,
      state: stateOf(result),
    };
  return { name, input, output: live?.output, state: live?.state ?? (step ? stateOfStep(step) : 'pending') };
}

/** A detached call's outcome is a message: a line for the model, then `{input, output}` as JSON, then any media. */
export function viewOfOutcome({ content: [first, ...content], metadata }: Message): CallView {
  const name = String(metadata?.tool);
  const { input, output } = JSON.parse(first?.text?.split('\n').at(-1) ?? '{}');
  const result = {
    toolResponse: { name, output, content },
    metadata: { isError: metadata?.isError === true },
  };
  return viewOf({ name, input }, { result });
}

function stateOf({ metadata, toolResponse }: Part): string {
  const { status, callId, error } = Object(toolResponse?.output);
  if (!metadata?.isError) return status === 'pending' && callId ? 'detached' : 'done';
  return /^This call was (denied|not run)/.exec(error)?.[1] ?? 'failed';
}

export const VERDICTS = { approve: 'approved', deny: 'denied', output: 'answered' };

/** An answered call waits until its siblings are answered too, and shows its answer meanwhile. */
export function stateOfStep({ state, answer }: TimelineStep): string {
  return state === 'waiting' && answer ? VERDICTS[answer.type] : state;
}

export function Call({ name, state, input, output, content }: CallView): ReactNode {
  return (
    <details className="call">
      <summary>
        <code>{name}</code>
        <small>{JSON.stringify(input)?.slice(0, 200)}</small>
        <Badge state={state} />
      </summary>
      <Json label="Input" value={input} />
      <Result label="Result" output={output} content={content} />
    </details>
  );
}
