import type {
  LanguageModelV2FinishReason,
  LanguageModelV2Usage,
  LanguageModelV3Content,
  LanguageModelV3File,
  LanguageModelV3FinishReason,
  LanguageModelV3ToolCall,
  LanguageModelV3Usage,
} from '@ai-sdk/provider';
import { withoutUndefined } from '../../common/json.js';
import type { Media, Message, Part } from '../../messages/message.js';
import type { Source } from '../../messages/source.js';
import { addUsage, NO_USAGE, type Usage } from '../../messages/usage.js';
import { toDataUrl } from '../adapter/data-url.js';
import { passingFailure } from '../adapter/http-error.js';
import type { Declarations } from '../declarations/declare-tools.js';
import type { ModelFinishReason, ModelResponse } from '../model.js';
import type { AiSdkLanguageModel } from './language-model.js';
import { asJson, providerKey, withRemainder } from './remainder.js';

/** One answer. Version 2 of the specification has flatter usage and finish reasons than 3 and 4. */
export interface Result {
  content: LanguageModelV3Content[];
  finishReason: LanguageModelV2FinishReason | LanguageModelV3FinishReason;
  usage?: LanguageModelV2Usage | LanguageModelV3Usage;
  response?: { modelId?: string };
  warnings?: object[];
}

/** Anthropic's reason for half a turn, which its provider reports as a stop. */
export const PAUSED = 'pause_turn';

const FINISH_REASONS: Record<string, ModelFinishReason> = {
  stop: 'stop',
  'tool-calls': 'stop',
  length: 'length',
  'content-filter': 'blocked',
  unknown: 'unknown',
};

export function toResponse(
  result: Result,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): ModelResponse {
  const { unified, raw } =
    typeof result.finishReason === 'string'
      ? { unified: result.finishReason, raw: undefined }
      : result.finishReason;
  if (unified === 'error') {
    throw passingFailure(
      'malformed-response',
      `${model.provider} could not finish its answer (${raw ?? 'error'}).`,
    );
  }
  const finishReason = raw === PAUSED ? 'other' : (FINISH_REASONS[unified] ?? 'other');
  return {
    message: toMessage(
      result.content.flatMap((item) => toParts(item, model, declarations)),
      result.content.flatMap(toSource),
    ),
    finishReason,
    finishMessage: finishReason === 'stop' ? undefined : raw,
    usage: toUsage(result.usage),
    modelVersion: result.response?.modelId,
  };
}

/** Providers list a source again each time that it is cited. */
export function toMessage(content: Part[], listed: Source[]): Message {
  const sources = [...new Map(listed.map((source) => [source.url ?? source.title, source])).values()];
  return { role: 'model', content, ...(sources.length > 0 && { metadata: { sources } }) };
}

function toSource(item: LanguageModelV3Content): Source[] {
  if (item.type !== 'source') return [];
  const url = item.sourceType === 'url' ? item.url : undefined;
  return [withoutUndefined({ url, title: item.title, citations: [] })];
}

function toParts(
  item: LanguageModelV3Content,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): Part[] {
  const { providerMetadata: options } = item;
  const marked = (part: Part): Part[] => [options ? withRemainder(part, { options }, model) : part];
  if (item.type === 'text') return item.text || options ? marked({ text: item.text }) : [];
  if (item.type === 'file') return marked({ media: toMedia(item) });
  if (item.type === 'reasoning') {
    return item.text || options ? [withRemainder({ reasoning: item.text }, { options }, model)] : [];
  }
  if (item.type === 'tool-call' && !item.providerExecuted) return [toRequest(item, model, declarations)];
  const replayed = toReplayed(item);
  return replayed
    ? [{ custom: { [providerKey(model)]: asJson({ ...replayed, providerOptions: options }) } }]
    : [];
}

function toRequest(
  call: LanguageModelV3ToolCall,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): Part {
  const { name, input, wrapped } = declarations.readCall(call.toolName, parseArguments(call, declarations));
  const toolRequest = { name, ref: call.toolCallId, input };
  return withRemainder(
    { toolRequest },
    { options: call.providerMetadata, wrapped: wrapped || undefined },
    model,
  );
}

function parseArguments({ input, toolName }: LanguageModelV3ToolCall, declarations?: Declarations): unknown {
  try {
    return JSON.parse(input.trim() || '{}');
  } catch {
    // A schema that is sure to refuse the text gets the model told. Otherwise the tool might run on it.
    const schema = declarations?.tools.find(({ wireName }) => wireName === toolName)?.inputSchema;
    if (schema?.type === 'object' && Object.keys(schema.properties ?? {}).length > 0) return input;
    throw passingFailure(
      'malformed-function-call',
      `The model's arguments for "${toolName}" are not JSON. If they were cut short, raise maxOutputTokens.`,
    );
  }
}

/** Work that the provider did itself, in the form in which it wants it back. */
function toReplayed(item: LanguageModelV3Content): object | undefined {
  const { providerMetadata: _, ...rest } = item;
  if (item.type === 'tool-call') return { ...rest, input: parseArguments(item) };
  if (item.type !== 'tool-result') {
    // Anthropic opens each stream with a notice that is no part of the answer.
    return 'kind' in item && item.kind !== 'anthropic.message_start' ? rest : undefined;
  }
  const { type, toolCallId, toolName, isError, result: value, preliminary } = item;
  return preliminary
    ? undefined
    : { type, toolCallId, toolName, output: { type: isError ? 'error-json' : 'json', value } };
}

function toMedia({ mediaType, data: given }: LanguageModelV3File): Media {
  // Version 4 tags the data, and allows a URL in its place.
  const tagged = (typeof given === 'string' || given instanceof Uint8Array ? { data: given } : given) as {
    data: string | Uint8Array;
    url?: URL;
  };
  if (tagged.url) return { url: String(tagged.url), contentType: mediaType };
  const data = typeof tagged.data === 'string' ? tagged.data : Buffer.from(tagged.data).toString('base64');
  return toDataUrl({ mimeType: mediaType, data });
}

export function toUsage(usage: Result['usage']): Usage {
  const count = (tokens: number | { total: number | undefined } | undefined): number =>
    (typeof tokens === 'object' ? tokens.total : tokens) || 0;
  const inputTokens = count(usage?.inputTokens);
  const outputTokens = count(usage?.outputTokens);
  const totalTokens = (usage as LanguageModelV2Usage | undefined)?.totalTokens || inputTokens + outputTokens;
  const cachedTokens =
    typeof usage?.inputTokens === 'object'
      ? usage.inputTokens.cacheRead
      : (usage as LanguageModelV2Usage | undefined)?.cachedInputTokens;
  return addUsage(NO_USAGE, { inputTokens, outputTokens, totalTokens, cachedTokens });
}
