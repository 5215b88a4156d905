import { createContext, Script } from 'node:vm';
import { nextTurn } from '../../common/pacer.js';

const TIMEOUT_MS = 60;
/** Enough for two full tries, as the first may run code that is still cold. */
const MAX_CPU_MS = 100;
const MAX_TRIES = 20;

let sandbox: { script: Script; context: { work?: () => unknown } } | undefined;

/**
 * Runs synchronous `work`, or gives `undefined` if it takes too long. A try that timed out having had
 * little of the processor only shows that the machine was busy, so it is made again.
 */
export async function withinTimeLimit<T>(work: () => T): Promise<T | undefined> {
  for (let tries = 0, spentMs = 0; tries < MAX_TRIES && spentMs < MAX_CPU_MS; tries++) {
    await nextTurn();
    sandbox ??= { script: new Script('work()'), context: createContext({}) };
    sandbox.context.work = work;
    const before = process.cpuUsage();
    try {
      return sandbox.script.runInContext(sandbox.context, { timeout: TIMEOUT_MS });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    } finally {
      sandbox.context.work = undefined;
    }
    const { user, system } = process.cpuUsage(before);
    spentMs += Math.min(TIMEOUT_MS, (user + system) / 1000);
  }
  return undefined;
}
