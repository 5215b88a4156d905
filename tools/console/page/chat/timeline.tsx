import type { ReactNode } from 'react';
import type { UseFlow } from 'rekindle/react';
import type { Timeline as Steps, ThreadAddress, TimelineStep } from '../../api.js';
import { ask } from '../local-api.js';
import { Badge, dateTime, duration, Empty, Json, Pending } from '../parts.js';
import { type Loaded, useLoaded } from '../use-loaded.js';
import { stateOfStep, VERDICTS } from './call.js';

/** The steps of the thread's latest run, read again as it goes on. */
export function useSteps(thread: UseFlow, address?: ThreadAddress): Loaded<Steps> {
  const { runId, status, interrupts, calls, waits, detached } = thread;
  const progress = [
    runId,
    status,
    JSON.stringify([waits, detached]),
    ...interrupts.map(({ id }) => id),
    ...calls.map(({ state }) => state),
  ].join();
  return useLoaded(async () => (address && runId ? ask('timeline', address) : { steps: [] }), [progress]);
}

export function Timeline(props: { steps: Loaded<Steps>; status: string; children: ReactNode }): ReactNode {
  const { steps, status } = props;
  const hasFailedInFlow = status === 'failed' && !steps.value?.steps.at(-1)?.error;
  const tokens = steps.value?.steps.reduce((sum, { usage }) => sum + (usage?.totalTokens ?? 0), 0) ?? 0;

  return (
    <aside className="timeline" aria-label="Timeline">
      <header>
        <h2>Latest run</h2>
        {tokens > 0 && <small className="end">{tokens.toLocaleString()} tokens</small>}
      </header>
      <Pending of={steps} />
      {steps.value?.steps.length === 0 && (
        <Empty title="No steps yet">
          A run's steps show here, with their input, result, time and tokens.
        </Empty>
      )}
      <ol>
        {steps.value?.steps.map((step) => (
          <Step
            key={`${step.callId}/${step.key}`}
            step={step}
            over={!step.callId && (status === 'cancelled' || status === 'failed')}
          />
        ))}
      </ol>
      <Json label="Why the run failed" value={hasFailedInFlow ? steps.value?.cause : undefined} />
      {props.children}
    </aside>
  );
}

function Step({ step, over }: { step: TimelineStep; over: boolean }): ReactNode {
  const { kind, name, depth, input, output, error, startedAt, endedAt, usage, answer } = step;
  const state = over && endedAt === undefined ? 'stopped' : stateOfStep(step);
  const facts = [
    name && (kind === 'run' ? 'step' : kind),
    endedAt !== undefined && duration(endedAt - startedAt),
    step.callId && 'detached',
    answer && `${VERDICTS[answer.type]}${answer.by ? ` by ${answer.by}` : ''}, ${dateTime(answer.at)}`,
    usage && `${usage.inputTokens} tokens in, ${usage.outputTokens} out`,
  ];
  return (
    <li data-state={state} style={{ marginInlineStart: depth * 14 }}>
      <details open={kind !== 'model' || error !== undefined}>
        <summary>
          <code>{name || kind}</code>
          {state !== 'done' && <Badge state={state} />}
          <small>{facts.filter(Boolean).join(' · ')}</small>
        </summary>
        <Json label="Input" value={input} />
        <Json label="Result" value={output === '' && kind === 'model' ? '(no text)' : output} />
        <Json label={state === 'denied' ? 'The model was told' : 'Error'} value={error} />
      </details>
    </li>
  );
}
