import { digest } from '../../common/ids.js';
import type { Call } from '../../steps/call.js';
import { type Outcome, toResponsePart } from '../../steps/outcome.js';
import type { RunHost } from './run-host.js';

// A whole stream may hold only 10 MB.
const LARGEST_STREAMED_VALUE = 256 * 1024;

/** Tells a streaming client that a tool call began, or how it ended. */
export function sendCallChunk(
  { send, runId }: RunHost,
  key: string,
  call: Call,
  news: { input: unknown } | { outcome: Outcome },
): void {
  if (!send || call.kind !== 'tool' || call.quiet) return;
  const identity = { type: 'tool', id: call.ref ?? digest('chunk', runId, key), name: call.name } as const;
  if ('input' in news) {
    send({ ...identity, state: 'running', ...ifSmall('input', news.input) });
    return;
  }
  const { error } = news.outcome;
  const state = error?.reason === 'denied' ? 'denied' : error ? 'failed' : 'done';
  send({ ...identity, state, ...ifSmall('output', toResponsePart(call, news.outcome).toolResponse.output) });
}

function ifSmall(field: 'input' | 'output', value: unknown): { input?: unknown; output?: unknown } {
  return JSON.stringify(value).length > LARGEST_STREAMED_VALUE ? {} : { [field]: value };
}
