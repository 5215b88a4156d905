import { copyAsJson } from '../../common/json.js';
import { toJson } from '../../common/to-json.js';
import type { FlowDefinition } from '../../flows/flow.js';
import { type Context, currentScope } from '../../steps/scope.js';
import type { Pass } from './pass.js';
import { diverged, ReplayScope } from './replay-scope.js';
import type { PassResult } from './run-host.js';

const MAX_OUTPUT_BYTES = 9 * 1024 * 1024;

/** Runs the flow's function from its top, replaying what the journal holds, until the run stops. */
export function runPass(flow: FlowDefinition, pass: Pass, context: Context): Promise<PassResult> {
  const steps = new ReplayScope(pass, pass.root, true);

  function sendChunk(chunk: unknown): void {
    const current = currentScope().steps;
    const { sequencer } = current instanceof ReplayScope ? current : steps;
    // Code that is being replayed has sent its chunks before.
    if (!sequencer.isCaughtUp || pass.isStopped) return;
    pass.host.send?.({ type: 'data', data: toJson(chunk, 'A chunk') });
  }

  async function runToEnd(): Promise<PassResult> {
    const scope = { steps, context: copyAsJson(context), abortSignal: pass.cancelSignal };
    const output = await flow.run(structuredClone(pass.records.input), scope, sendChunk);
    const missing = steps.sequencer.firstUnreached;
    if (missing) throw diverged(missing);
    return { type: 'done', output: toJson(output, "The flow's output", MAX_OUTPUT_BYTES) };
  }

  runToEnd().then(
    (stop) => pass.halt(stop),
    (error: unknown) => pass.halt({ type: 'failed', error }),
  );
  return pass.stopped;
}
