import { setTimeout as sleep } from 'node:timers/promises';
import { isInputRequiredResult, type Tool } from '@modelcontextprotocol/client';
import { failedPrecondition, RekindleError } from '../../common/errors.js';
import type { MultipartResult, ToolContext } from '../../tools/tool.js';
import { exactArguments } from '../long-integers.js';
import type { Account } from '../options.js';
import { Elicitation } from './elicitation.js';
import type { PinnedMcpTool, Server } from './mcp-tool.js';
import { toResult } from './result.js';
import { withSession } from './session.js';

const UNREADABLE = ['response-too-large', 'too-large', 'too-deep'];
/** For a server that asks to be called again, and has no question for the user. */
const MAX_REPEATS = 10;
const REPEAT_MS = 250;

export async function callServer(
  account: Account,
  server: Server,
  { name, inputSchema, era = 'legacy' }: PinnedMcpTool,
  input: Record<string, unknown>,
  { abortSignal: signal, resumed }: ToolContext,
): Promise<MultipartResult> {
  const exact = exactArguments(input, inputSchema);
  const elicitation = new Elicitation(account, server.document.url, name);
  let continuation = await elicitation.resume(resumed);
  // Without an output schema, which the SDK would run through an unbounded validator.
  const toolDefinition = { name, inputSchema } as Tool;

  return withSession(account, server, { likely: era, signal }, async ({ client, link, options, redact }) => {
    link.exactArguments = exact;
    for (let repeats = 0; repeats <= MAX_REPEATS; repeats++) {
      const result = await client
        .callTool(
          { name, arguments: input, ...continuation },
          { ...options, toolDefinition, allowInputRequired: true },
        )
        .catch((error) => {
          if (error instanceof RekindleError && UNREADABLE.includes(error.reason)) return error;
          throw error;
        });
      if (result instanceof RekindleError) {
        return { output: { note: `The tool ran: do not call it again for this. ${result.message}` } };
      }
      if (!isInputRequiredResult(result)) return toResult(result, redact);
      continuation = elicitation.begin(result, redact);
      await sleep(REPEAT_MS);
    }
    throw failedPrecondition(
      'mcp-error',
      `The tool has not finished after ${MAX_REPEATS} more calls, and may have done part of its work.`,
    );
  });
}
