import { copyAsJson } from '../../common/json.js';
import { toJson } from '../../common/to-json.js';
import type { FlowDefinition } from '../../flows/flow.js';
import { type Context, currentScope } from '../../steps/scope.js';
import type { Execution } from './pass.js';
import { Body, diverged } from './replay-scope.js';
import type { Stop } from './run-host.js';

const MAX_OUTPUT_BYTES = 9 * 1024 * 1024;

/** Runs the flow's function from its top, replaying what the journal holds, until the run stops. */
export function execute(flow: FlowDefinition, execution: Execution, context: Context): Promise<Stop> {
  const journal = new Body(execution, execution.root, true);

  function sendChunk(chunk: unknown): void {
    const current = currentScope().journal;
    const { replay } = current instanceof Body ? current : journal;
    // Code that is being replayed has sent its chunks before.
    if (!replay.isCaughtUp || execution.isStopped) return;
    execution.host.send?.({ type: 'data', data: toJson(chunk, 'A chunk') });
  }

  async function runToEnd(): Promise<Stop> {
    const scope = { journal, context: copyAsJson(context), abortSignal: execution.cancelSignal };
    const output = await flow.run(structuredClone(execution.records.input), scope, sendChunk);
    const missing = journal.replay.firstUnreached;
    if (missing) throw diverged(missing);
    return { type: 'done', output: toJson(output, "The flow's output", MAX_OUTPUT_BYTES) };
  }

  runToEnd().then(
    (stop) => execution.halt(stop),
    (error: unknown) => execution.halt({ type: 'failed', error }),
  );
  return execution.stopped;
}
