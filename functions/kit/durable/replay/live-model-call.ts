import { sleep } from '../../common/clock.js';
import { RekindleError } from '../../common/errors.js';
import { logException } from '../../common/log.js';
import { recordError } from '../../steps/recorded-error.js';
import { currentScope, runInScope } from '../../steps/scope.js';
import type { Group, ModelSlot } from '../../steps/step-runner.js';
import type { ModelResult } from '../format/journal.js';
import type { OpenStep } from './open-step.js';
import type { Body } from './replay-scope.js';

const ROOM_FOR_A_MODEL_CALL_MS = 10_000;

/**
 * Calls the model and records what came of it. A model call has no effect, so its result waits for
 * the next commit, and one that is cut off is simply made again by the next worker.
 */
export async function liveModelCall(
  body: Body,
  step: OpenStep,
  request: Parameters<Group['model']>[0],
): Promise<void> {
  const { execution } = body;
  const { host } = execution;
  const room = body.isFlow ? Math.min(ROOM_FOR_A_MODEL_CALL_MS, host.time.allowedMs / 4) : 0;
  if (!body.mayStart || execution.timeLeft < room) return execution.suspend(step);
  // Not thrown at the flow's code, where a catch could carry on spending.
  await host.beforeModelCall().catch((error: unknown) => execution.halt({ type: 'failed', error }));
  if (!body.mayStart) return execution.suspend(step);

  const slot: ModelSlot = {
    abortSignal: execution.haltSignal,
    timeLeft: () => execution.timeLeft,
    wait: (ms, signal) => sleep(host.clock, ms, signal),
    spend: (usage) => host.spend(usage),
  };
  const middlewareSteps = body.nested(step, false);
  let result: ModelResult;
  try {
    result = { turn: await runInScope({ ...currentScope(), journal: middlewareSteps }, () => request(slot)) };
  } catch (error) {
    if (!body.mayStart) return execution.suspend(step);
    if (!(error instanceof RekindleError)) logException('A model call threw.', error);
    result = { error: recordError(error) };
  } finally {
    middlewareSteps.close();
  }
  if (!(await body.conclude(step.key, result, { commit: false }))) return execution.suspend(step);
}
