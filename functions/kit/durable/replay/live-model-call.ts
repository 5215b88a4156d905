import { sleep } from '../../common/clock.js';
import { RekindleError } from '../../common/errors.js';
import { logException } from '../../common/log.js';
import { recordError } from '../../steps/recorded-error.js';
import { currentScope, runInScope } from '../../steps/scope.js';
import type { Group, ModelSlot } from '../../steps/step-runner.js';
import type { StepResult } from '../format/results.js';
import type { OpenStep } from './open-step.js';
import type { ReplayScope } from './replay-scope.js';

const ROOM_FOR_A_MODEL_CALL_MS = 10_000;

/**
 * Calls the model and records what came of it. A model call has no effect, so its result waits for
 * the next commit, and one that is cut off is simply made again by the next worker.
 */
export async function liveModelCall(
  scope: ReplayScope,
  step: OpenStep,
  request: Parameters<Group['model']>[0],
): Promise<void> {
  const { pass } = scope;
  const { host } = pass;
  const room = scope.isFlow ? Math.min(ROOM_FOR_A_MODEL_CALL_MS, host.time.allowedMs / 4) : 0;
  if (pass.timeLeft < room) return pass.suspend(step, { type: 'out-of-time' });
  if (!scope.mayStart) return pass.suspend(step, { type: 'halted' });
  // Not thrown at the flow's code, where a catch could carry on spending.
  await host.beforeModelCall().catch((error: unknown) => pass.halt({ type: 'failed', error }));
  if (!scope.mayStart) return pass.suspend(step, { type: 'halted' });

  const slot: ModelSlot = {
    abortSignal: pass.haltSignal,
    timeLeft: () => pass.timeLeft,
    wait: (ms, signal) => sleep(host.clock, ms, signal),
    spend: (usage) => host.spend(usage),
  };
  const middlewareSteps = scope.nested(step, false);
  let result: StepResult;
  try {
    result = { turn: await runInScope({ ...currentScope(), steps: middlewareSteps }, () => request(slot)) };
  } catch (error) {
    if (!scope.mayStart) return pass.suspend(step, { type: 'halted' });
    if (!(error instanceof RekindleError)) logException('A model call threw.', error);
    result = { error: recordError(error) };
  } finally {
    middlewareSteps.close();
  }
  if (!(await scope.conclude(step.key, result, { commit: false })))
    return pass.suspend(step, { type: 'lease-lost' });
}
