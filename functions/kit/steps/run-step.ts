import { toJson } from '../common/to-json.js';
import { afterThrow, unusableResult, unwrap } from './attempt.js';
import type { Action, Attempt, AttemptResult } from './call.js';
import { currentScope, runInScope } from './scope.js';

export interface RunOptions {
  /** Whether the step may simply run again when its outcome is unknown. Reads are. */
  idempotent?: boolean;
  /** The default is the time that the function has left. */
  timeoutSeconds?: number;
}

export type RunFunction<T> = (step: { idempotencyKey: string; abortSignal: AbortSignal }) => T | Promise<T>;

/** Runs `fn` as a recorded step: inside `onCallFlow` its result is stored as JSON, and replayed. */
export async function runStep<T>(name: string, fn: RunFunction<T>, options: RunOptions = {}): Promise<T> {
  const scope = currentScope();

  async function run(attempt: Attempt): Promise<AttemptResult> {
    const { idempotencyKey, scope: inner } = attempt;
    let value: T;
    try {
      value = await runInScope(inner, () => fn({ idempotencyKey, abortSignal: inner.abortSignal }));
    } catch (error) {
      return afterThrow(name, error, attempt);
    }
    if (!scope.steps.durable || value === undefined)
      return { type: 'ended', outcome: { original: { value } } };
    try {
      return { type: 'ended', outcome: { output: toJson(value, 'It', attempt.maxResultBytes) } };
    } catch (error) {
      return { type: 'ended', outcome: unusableResult(name, error) };
    }
  }

  const action: Action = {
    idempotent: options.idempotent ?? false,
    approver: 'user',
    timeoutSeconds: options.timeoutSeconds,
    fingerprint: () => name,
    schemas: () => ({}),
    prepare: async () => ({ needsApproval: async () => false, metadata: async () => undefined, run }),
    accept: async (output) => ({ outcome: { output: toJson(output, 'The output') } }),
  };
  return unwrap(
    name,
    await scope.steps.call({ kind: 'run', name, input: null, action: async () => action, scope }),
  ) as T;
}
