import type { Turn } from '../durable/format/results.js';
import {
  type Message,
  type MessageMetadata,
  sourcesOf,
  type ToolRequestPart,
  textOf,
  toolRequestsOf,
} from '../messages/message.js';
import type { Source } from '../messages/source.js';
import type { Usage } from '../messages/usage.js';
import type { Untyped } from '../tools/tool.js';
import type { GenerateChunk } from './options.js';

export type FinishReason = Turn['finishReason'] | 'interrupted';

export interface GenerateResponse<Output = Untyped> {
  text: string;
  reasoning: string;
  /** The answer as `output` described it; null if none was asked for, or the model has not answered yet. */
  output: Output | null;
  /** The model's last message; absent if it said nothing. */
  message?: Message;
  /** The whole history, for the next call's `messages`. */
  messages: Message[];
  /** The calls in `message`. */
  toolRequests: ToolRequestPart[];
  /** Those of them that wait for `resume`. */
  interrupts: ToolRequestPart[];
  /** What `message` draws on, with the stretches of `text` that each source supports. Always set. */
  sources?: Source[];
  /** After Google Search: Google's HTML, which its terms require an app to show with the answer. */
  searchSuggestions?: string;
  finishReason: FinishReason;
  finishMessage?: string;
  /** Summed over every model call. */
  usage: Usage;
}

export interface GenerateStream<Output = Untyped> {
  stream: AsyncIterable<GenerateChunk>;
  response: Promise<GenerateResponse<Output>>;
}

type Essentials = Pick<GenerateResponse, 'message' | 'messages' | 'finishReason' | 'finishMessage' | 'usage'>;

export function toResponse(essentials: Essentials, output: unknown = null): GenerateResponse {
  const content = essentials.message?.content ?? [];
  const toolRequests = toolRequestsOf(essentials.message);
  const { searchSuggestions }: MessageMetadata = essentials.message?.metadata ?? {};
  return {
    ...essentials,
    sources: sourcesOf(essentials.message),
    ...(searchSuggestions && { searchSuggestions }),
    text: textOf(content),
    reasoning: content.map((part) => part.reasoning ?? '').join(''),
    output,
    toolRequests,
    interrupts: toolRequests.filter((part) => part.metadata?.interrupt !== undefined),
  };
}
