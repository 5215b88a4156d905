import type { Answer, Interrupt } from '../functions/kit/protocol/index.js';

/** Runs a tool on the device. Its result answers the call. If it throws, the call is denied with that message. */
export type ToolHandler = (
  // biome-ignore lint/suspicious/noExplicitAny: the handler's own annotation says what its tool takes
  input: any,
  context: { interrupt: Interrupt; signal?: AbortSignal },
) => unknown;

export type ToolHandlers = Record<string, ToolHandler>;

const REMEMBERED_ANSWERS = 1000;

function handlerFor(interrupt: Interrupt, handlers: ToolHandlers = {}): ToolHandler | undefined {
  // With a `problem`, the handler's answer was refused once, and would be again for ever.
  const answerable = interrupt.kind === 'input' && interrupt.approver === 'user' && !interrupt.problem;
  return answerable && Object.hasOwn(handlers, interrupt.tool) ? handlers[interrupt.tool] : undefined;
}

/** Answers the interrupts that have a handler. Answers are kept, so one that was lost is only sent again. */
export function clientTools(options: {
  tools?: ToolHandlers;
}): (interrupts: Interrupt[], signal?: AbortSignal) => Promise<Answer[]> {
  const answers = new Map<string, Promise<Answer | undefined>>();

  return async (interrupts, signal) => {
    const given = interrupts.map((interrupt) => {
      const handler = handlerFor(interrupt, options.tools);
      if (!handler) return undefined;
      const earlier = Promise.resolve(answers.get(interrupt.id));
      const answer = earlier.then((known) => known ?? runHandler(handler, interrupt, signal));
      answers.set(interrupt.id, answer);
      if (answers.size > REMEMBERED_ANSWERS) answers.delete(answers.keys().next().value as string);
      return answer;
    });
    return (await Promise.all(given)).filter((answer) => answer !== undefined);
  };
}

/** No answer if the handler gave up at an abort: that stops the waiting, and must not deny the call later. */
async function runHandler(
  handler: ToolHandler,
  interrupt: Interrupt,
  signal?: AbortSignal,
): Promise<Answer | undefined> {
  const { id } = interrupt;
  try {
    return { id, output: (await handler(interrupt.input, { interrupt, signal })) ?? null };
  } catch (error) {
    if (signal?.aborted) return undefined;
    return { id, approve: false, reason: `The tool failed on the device: ${error}`.slice(0, 1000) };
  }
}
