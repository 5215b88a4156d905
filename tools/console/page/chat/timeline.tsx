import type { ReactNode } from 'react';
import type { UseFlow } from 'rekindle/react';
import type { ThreadAddress, TimelineStep } from '../../api.js';
import { ask } from '../local-api.js';
import { Badge, duration, Empty, Json, Pending } from '../parts.js';
import { type Loaded, useLoaded } from '../use-loaded.js';
import { stateOfStep } from './call.js';

/** The steps of the thread's latest run, read again as it goes on. */
export function useSteps(thread: UseFlow, address?: ThreadAddress): Loaded<TimelineStep[]> {
  const { runId, status, interrupts, calls } = thread;
  const progress = [
    runId,
    status,
    ...interrupts.map(({ id }) => id),
    ...calls.map(({ state }) => state),
  ].join();
  return useLoaded(async () => (address && runId ? ask('timeline', address) : []), [progress]);
}

export function Timeline({ steps, status }: { steps: Loaded<TimelineStep[]>; status: string }): ReactNode {
  const tokens = steps.value?.reduce((sum, { usage }) => sum + (usage?.totalTokens ?? 0), 0) ?? 0;

  return (
    <aside className="timeline" aria-label="Timeline">
      <header>
        <h2>Latest run</h2>
        {tokens > 0 && <small className="end">{tokens.toLocaleString()} tokens</small>}
      </header>
      <Pending of={steps} />
      {steps.value?.length === 0 && (
        <Empty title="No steps yet">
          A run's steps show here, with their input, result, time and tokens.
        </Empty>
      )}
      <ol>
        {steps.value?.map((step) => (
          <Step key={step.key} step={step} over={status === 'cancelled' || status === 'failed'} />
        ))}
      </ol>
    </aside>
  );
}

function Step({ step, over }: { step: TimelineStep; over: boolean }): ReactNode {
  const { kind, name, depth, input, output, error, startedAt, endedAt, usage } = step;
  const state = over && endedAt === undefined ? 'stopped' : stateOfStep(step);
  const facts = [
    name && (kind === 'run' ? 'step' : kind),
    endedAt !== undefined && duration(endedAt - startedAt),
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
