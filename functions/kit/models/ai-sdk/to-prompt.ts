import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import { invalidArgument } from '../../common/errors.js';
import {
  type Media,
  type Message,
  type Part,
  type ToolRequestPart,
  type ToolResponsePart,
  textOf,
  toolRequestsOf,
  toolResponsesOf,
} from '../../messages/message.js';
import { inlineMedia } from '../adapter/data-url.js';
import { describeResult } from '../adapter/tool-result.js';
import type { Declarations } from '../declarations/declare-tools.js';
import { PORTABLE_NAMES, toWireName } from '../tool-names.js';
import type { AiSdkLanguageModel } from './language-model.js';
import { providerKey, remainderOf } from './remainder.js';

type PromptPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

/** `instruction` joins the system messages, which go first as some services take them nowhere else. */
export function toPrompt(
  messages: Message[],
  instruction: string | undefined,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = [];
  const add = (role: 'user' | 'assistant' | 'tool', content: PromptPart[]): void => {
    if (content.length > 0) prompt.push({ role, content } as LanguageModelV3Message);
  };

  messages.forEach((message, index) => {
    if (message.role === 'system') return;
    const ids = toolRequestsOf(messages[index - 1]).map((part, at) => callId(part, [index - 1, at], model));
    const results = toolResponsesOf(message);
    add(
      'tool',
      results.map((part, at) => toResult(part, ids[at] ?? '')),
    );
    let calls = 0;
    const parts = message.content.flatMap((part) =>
      part.toolRequest
        ? toCall(part, callId(part, [index, calls++], model), model, declarations)
        : toParts(part, model),
    );
    const role = message.role === 'model' ? 'assistant' : 'user';
    add(role, declarations.dialect.refusesBlankText ? withoutBlanks(parts, role) : parts);
  });

  const instructions = messages.filter(({ role }) => role === 'system').map(({ content }) => textOf(content));
  const system = [...instructions, instruction].filter((text) => text?.trim()).join('\n\n');
  if (prompt.length > 0) return system ? [{ role: 'system', content: system }, ...prompt] : prompt;
  if (!system) throw invalidArgument('empty-prompt', 'There is nothing to send: give a prompt.');
  return [{ role: 'user', content: [{ type: 'text', text: system }] }];
}

function withoutBlanks(parts: PromptPart[], role: 'user' | 'assistant'): PromptPart[] {
  const kept = parts.filter((part) => part.type !== 'text' || part.text.trim());
  // Reasoning cannot be all of a turn either.
  if (role === 'assistant') return kept.every(({ type }) => type === 'reasoning') ? [] : kept;
  // Without the user's turn, the model would be asked to go on with its own.
  return kept.length === 0 && parts.length > 0 ? [{ type: 'text', text: '(blank)' }] : kept;
}

/** A call from elsewhere may have no ref, or one with characters that this service refuses. */
function callId(part: ToolRequestPart, position: number[], model: AiSdkLanguageModel): string {
  const { ref } = part.toolRequest;
  return ref && (remainderOf(part, model) || /^[\w-]{1,40}$/.test(ref))
    ? ref
    : `call_at_${position.join('_')}`;
}

function toCall(
  part: ToolRequestPart,
  toolCallId: string,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): PromptPart {
  const { name, input: given } = part.toolRequest;
  const remainder = remainderOf(part, model);
  const toolName = toWireName(name, PORTABLE_NAMES);
  const input = declarations.argumentsFor(toolName, given, remainder?.wrapped);
  return { type: 'tool-call', toolCallId, toolName, input, providerOptions: remainder?.options };
}

function toResult(part: ToolResponsePart, toolCallId: string): PromptPart {
  const result = describeResult(part);
  const value = result.text === undefined ? (result.error ?? result.output) : result;
  const type = `${'error' in result ? 'error-' : ''}${typeof value === 'string' && value.trim() ? 'text' : 'json'}`;
  const toolName = toWireName(part.toolResponse.name, PORTABLE_NAMES);
  return {
    type: 'tool-result',
    toolCallId,
    toolName,
    output: { type, value } as LanguageModelV3ToolResultOutput,
  };
}

function toParts(part: Part, model: AiSdkLanguageModel): PromptPart[] {
  if (part.toolResponse) return attachmentsOf(part, model);
  const remainder = remainderOf(part, model);
  const providerOptions = remainder?.options;
  if (part.media) return [{ ...toFile(part.media, model), providerOptions }];
  if (part.custom) return [part.custom[providerKey(model)] ?? []].flat() as unknown as PromptPart[];
  if (part.reasoning !== undefined) {
    return remainder ? [{ type: 'reasoning', text: part.reasoning, providerOptions }] : [];
  }
  return part.text || providerOptions ? [{ type: 'text', text: part.text ?? '', providerOptions }] : [];
}

/** Many providers would turn a file inside a result into base64 text, so it follows as the user's. */
function attachmentsOf({ toolResponse }: ToolResponsePart, model: AiSdkLanguageModel): PromptPart[] {
  const text = `The tool ${toWireName(toolResponse.name, PORTABLE_NAMES)} returned this file:`;
  return (toolResponse.content ?? []).flatMap(({ media }): PromptPart[] =>
    media ? [{ type: 'text', text }, toFile(media, model)] : [],
  );
}

function toFile(media: Media, model: AiSdkLanguageModel): LanguageModelV3FilePart {
  const inline = inlineMedia(media);
  if (!inline && !URL.canParse(media.url)) {
    throw invalidArgument('invalid-media', "A media part's url must be a data URL or an absolute URL.");
  }
  const data = inline?.data ?? new URL(media.url);
  const tagged = inline ? { type: 'data', data } : { type: 'url', url: data };
  return {
    type: 'file',
    mediaType: inline?.mimeType ?? media.contentType ?? 'image/*',
    data: model.specificationVersion === 'v4' ? (tagged as never) : data,
  };
}
