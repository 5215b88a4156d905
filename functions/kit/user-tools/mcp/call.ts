import type { Tool } from '@modelcontextprotocol/client';
import { RekindleError } from '../../common/errors.js';
import type { MultipartResult } from '../../tools/tool.js';
import { exactArguments } from '../long-integers.js';
import type { Account } from '../options.js';
import type { PinnedMcpTool, Server } from './mcp-tool.js';
import { toResult } from './result.js';
import { withSession } from './session.js';

const UNREADABLE = ['response-too-large', 'too-large', 'too-deep'];

export async function callServer(
  account: Account,
  server: Server,
  { name, inputSchema, era = 'legacy' }: PinnedMcpTool,
  input: Record<string, unknown>,
  signal: AbortSignal,
): Promise<MultipartResult> {
  const exact = exactArguments(input, inputSchema);
  let calling = false;
  try {
    return await withSession(
      account,
      server,
      { likely: era, signal },
      async ({ client, link, options, redact }) => {
        calling = true;
        link.exactArguments = exact;
        // Without an output schema, which the SDK would run through an unbounded validator.
        const toolDefinition = { name, inputSchema } as Tool;
        return toResult(
          await client.callTool({ name, arguments: input }, { ...options, toolDefinition }),
          redact,
        );
      },
    );
  } catch (error) {
    if (!calling || !(error instanceof RekindleError && UNREADABLE.includes(error.reason))) throw error;
    return { output: { note: `The tool ran: do not call it again for this. ${error.message}` } };
  }
}
