import { RekindleError } from '../common/errors.js';
import type { Json } from '../common/json.js';
import type { Reason } from '../common/reasons.js';
import type { InterruptRequest } from '../durable/format/results.js';

/**
 * Thrown by the kit's own code inside a tool or an `ai.run` step, it stops that call with an interrupt. Once that
 * is answered, the call runs again from its top. Anywhere else it is an ordinary error.
 */
export class Interruption extends RekindleError {
  constructor(
    reason: Reason,
    message: string,
    readonly interrupt: Omit<InterruptRequest, 'fromTool' | 'editedInput'>,
  ) {
    super({ status: 'FAILED_PRECONDITION', reason, message });
  }
}

export function connectionRequired(connection: string, outputIfGone?: Json): Interruption {
  const interrupt = { kind: 'connect', metadata: { connection }, outputIfGone } as const;
  return new Interruption('connection-required', `The user must connect "${connection}" first.`, interrupt);
}

/** The name of the connection that an interrupt asks for, if it is of that kind. */
export function connectionOf(
  interrupt: Pick<InterruptRequest, 'kind' | 'metadata'> | undefined,
): string | undefined {
  return interrupt?.kind === 'connect'
    ? (interrupt.metadata as { connection: string }).connection
    : undefined;
}

/** The connection that an error asks for, if it does. */
export function missingConnection(error: unknown): string | undefined {
  return error instanceof Interruption ? connectionOf(error.interrupt) : undefined;
}

/** What a call gets as `resumed`: the answer, along with the interrupt's `state` if that had one. */
export function resumedWith(state: Json | undefined, answer: Json): Json {
  return state === undefined ? answer : { state, answer };
}
