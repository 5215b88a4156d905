import { dynamicTool } from '../../tools/create-tool.js';
import type { Tool, ToolConfig } from '../../tools/tool.js';
import type { DocumentOf } from '../documents/document.js';
import type { PinnedTool } from '../documents/pinned.js';
import { acceptLongIntegers, exactArguments } from '../long-integers.js';
import { timeoutsOf } from '../network/deadline.js';
import type { Account } from '../options.js';
import type { Era } from './session.js';

export interface PinnedMcpTool extends PinnedTool {
  /** What its server spoke when it was pinned. Absent in sets that are older than the choice. */
  era?: Era;
}

/** A server's own hints, such as `readOnlyHint`, are its word only: they never lift an approval. */
export function mcpTool(
  account: Account,
  { name, description }: ToolConfig,
  document: DocumentOf<'mcp'>,
  pinned: PinnedMcpTool,
): Tool {
  const tool = dynamicTool(
    {
      name,
      description,
      inputJsonSchema: pinned.inputSchema,
      origin: 'user',
      multipart: true,
      // Checking the arguments first spares a person from approving a call that would be refused.
      approval:
        (document.approval ?? true) && ((input) => Boolean(exactArguments(input ?? {}, pinned.inputSchema))),
      idempotent: document.idempotent,
      timeoutSeconds: timeoutsOf(account.policy, document).timeoutSeconds,
      requestMetadata: { url: document.url, tool: pinned.name },
      version: JSON.stringify([document.url, document.auth, pinned.name]),
    },
    async (input, { abortSignal }) =>
      (await import('./call.js')).callServer(account, document, pinned, input ?? {}, abortSignal),
  );
  return acceptLongIntegers(tool);
}
