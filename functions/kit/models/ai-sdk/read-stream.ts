import type {
  LanguageModelV3Content,
  LanguageModelV3Reasoning,
  LanguageModelV3StreamPart,
  LanguageModelV3Text,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider';
import { passingFailure } from '../adapter/http-error.js';
import type { ModelCallOptions } from '../model.js';
import { brokenStream } from './errors.js';
import type { Result } from './to-response.js';

type Block = LanguageModelV3Text | LanguageModelV3Reasoning;

const WHOLE_PARTS = new Set(['tool-call', 'tool-result', 'file', 'source', 'custom']);

/** Passes text on as it comes, and gives the result that the unstreamed call would have given. */
export async function readStream(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  provider: string,
  sendChunk: ModelCallOptions['sendChunk'],
): Promise<Result> {
  const content: LanguageModelV3Content[] = [];
  const open = new Map<string, Block>();
  const result: Partial<Result> = {};

  function extend(kind: string, id: string, delta: string, metadata: SharedV3ProviderMetadata = {}): void {
    const type = kind.startsWith('text') ? 'text' : 'reasoning';
    let block = open.get(`${type} ${id}`);
    if (!block || kind.endsWith('start')) {
      block = { type, text: '' } as Block;
      open.set(`${type} ${id}`, block);
      content.push(block);
    }
    block.text += delta;
    // A signature comes with any of a block's events, and must not wipe out what came with another.
    for (const [name, fields] of Object.entries(metadata)) {
      block.providerMetadata = {
        ...block.providerMetadata,
        [name]: { ...block.providerMetadata?.[name], ...fields },
      };
    }
    if (delta) sendChunk({ content: [type === 'text' ? { text: delta } : { reasoning: delta }] });
  }

  try {
    for await (const part of stream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'stream-start') result.warnings = part.warnings;
      else if (part.type === 'response-metadata') result.response = { modelId: part.modelId };
      else if (part.type === 'finish')
        Object.assign(result, { usage: part.usage, finishReason: part.finishReason });
      else if (WHOLE_PARTS.has(part.type)) content.push(part as LanguageModelV3Content);
      else if (/^(text|reasoning)-/.test(part.type) && 'id' in part) {
        extend(part.type, part.id, 'delta' in part ? part.delta : '', part.providerMetadata);
      }
    }
  } catch (error) {
    throw brokenStream(error, provider);
  }
  if (!wasFinished(result.finishReason)) {
    throw passingFailure('stream-broken', `The stream from ${provider} ended before its answer did.`);
  }
  return { ...(result as Result), content };
}

/** Providers report a finish even for a stream that just stopped, but then have no reason for it. */
function wasFinished(reason: Result['finishReason'] | undefined): boolean {
  if (typeof reason === 'object') return !/^(other|interrupted)$/.test(reason.unified) || !!reason.raw;
  return reason !== undefined && reason !== 'unknown';
}
