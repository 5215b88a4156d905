import type { Json } from '../../common/json.js';
import { textOf, toolRequestsOf } from '../../messages/message.js';
import type { Usage } from '../../messages/usage.js';
import type { Entry } from '../format/journal.js';
import type { RecordedAnswer, StepResult } from '../format/results.js';
import { parseKey } from '../format/step-key.js';

/** One step of a run, for a developer's eyes. Local tools use this; no deployed function does. */
export interface TimelineStep {
  key: string;
  kind: 'model' | 'tool' | 'run';
  /** Of a model's call: its `ref` in the messages. */
  ref?: string;
  /** The tool, the `ai.run` step or the model. */
  name: string;
  /** How many calls it is nested in. */
  depth: number;
  state: 'waiting' | 'interrupted' | 'running' | 'done' | 'failed' | 'denied';
  /** The last answer that a person gave. */
  answer?: { type: RecordedAnswer['type']; at: number };
  /** When its last attempt began. */
  startedAt: number;
  endedAt?: number;
  input?: Json;
  output?: Json;
  error?: string;
  usage?: Usage;
}

export function timelineOf(entries: readonly Entry[]): TimelineStep[] {
  const steps = new Map<string, TimelineStep>();
  const inputs = new Map<string | undefined, unknown>();

  for (const entry of entries) {
    const { key, at } = entry;
    if (entry.type === 'reached') {
      const { kind, name } = parseKey(key);
      if (kind !== 'model' && kind !== 'tool' && kind !== 'run') continue;
      const depth = key.split('/').filter((segment) => /^(model|tool|run):/.test(segment)).length - 1;
      const input = (entry.input ?? inputs.get(entry.ref)) as Json | undefined;
      const state = kind === 'model' ? 'running' : 'waiting';
      steps.set(key, { key, kind, ref: entry.ref, name, depth, state, startedAt: at, input });
    }
    const step = steps.get(key);
    if (!step) continue;
    if (entry.type === 'started') Object.assign(step, { state: 'running', startedAt: at });
    if (entry.type === 'asked' || entry.type === 'parked') step.state = 'interrupted';
    if (entry.type === 'revised') step.input = entry.input;
    if (entry.type === 'answered') {
      const { answer } = entry;
      const input = (answer.type === 'approve' ? answer.input : undefined) ?? step.input;
      const state = answer.type === 'deny' ? 'denied' : 'waiting';
      Object.assign(step, { state, startedAt: at, input, answer: { type: answer.type, at } });
    }
    if (entry.type !== 'ended' && entry.type !== 'late') continue;

    const result: StepResult = entry.type === 'ended' ? entry.result : { outcome: entry.outcome };
    const { turn, outcome, error = outcome?.error } = result;
    for (const { toolRequest } of toolRequestsOf(turn?.message))
      inputs.set(toolRequest.ref, toolRequest.input);
    Object.assign(step, {
      state: error?.reason === 'denied' ? 'denied' : error ? 'failed' : 'done',
      endedAt: at,
      name: turn?.model ?? step.name,
      input: outcome?.editedInput ?? step.input,
      output: turn ? textOf(turn.message?.content ?? []) : outcome?.output,
      error: error?.message,
      usage: turn?.usage,
    });
  }
  return [...steps.values()];
}
