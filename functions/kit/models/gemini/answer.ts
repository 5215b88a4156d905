import { RekindleError } from '../../common/errors.js';
import { isRecord } from '../../common/json.js';
import type { Part } from '../../messages/message.js';
import { addUsage, NO_USAGE, type Usage } from '../../messages/usage.js';
import { passingFailure } from '../adapter/http-error.js';
import type { Declarations } from '../declarations/declare-tools.js';
import type { ModelFinishReason, ModelResponse } from '../model.js';
import { Grounding } from './grounding.js';
import { fromWirePart, remainderOf, withRemainder } from './parts.js';
import type { UsageMetadata, WirePart, WireResponse } from './wire.js';

const BLOCKED =
  /SAFETY|RECITATION|PROHIBITED_CONTENT|^(LANGUAGE|BLOCKLIST|SPII|ESCALATION|PUP_LIMITED_DISABLED)$/;
const GARBLED = new Set(['MALFORMED_FUNCTION_CALL', 'MALFORMED_RESPONSE', 'UNEXPECTED_TOOL_CALL']);

/** Collects one answer from its chunks. An unstreamed answer is a single chunk. */
export class Answer {
  private readonly parts: WirePart[] = [];
  private readonly grounding = new Grounding();
  private hasCandidate = false;
  private finishReason?: string;
  private finishMessage?: string;
  private feedback?: WireResponse['promptFeedback'];
  private counts: UsageMetadata = {};
  private modelVersion?: string;

  constructor(
    private readonly model: string,
    private readonly declarations: Declarations,
    private readonly streamed: boolean,
  ) {}

  get usage(): Usage {
    return toUsage(this.counts);
  }

  /** Gives the parts that the chunk added. */
  add(chunk: WireResponse): WirePart[] {
    const candidate =
      chunk.candidates?.find(({ index }) => !index) ?? (this.streamed ? undefined : chunk.candidates?.[0]);
    this.hasCandidate ||= candidate !== undefined;
    if (candidate) this.grounding.add(candidate);
    this.finishReason = candidate?.finishReason ?? this.finishReason;
    this.finishMessage = candidate?.finishMessage ?? this.finishMessage;
    this.feedback = chunk.promptFeedback ?? this.feedback;
    this.counts = chunk.usageMetadata ?? this.counts;
    this.modelVersion = chunk.modelVersion ?? this.modelVersion;

    const parts = (candidate?.content?.parts ?? []).filter((part) => part.text || !isPlainText(part));
    for (const part of parts) {
      const last = this.parts.at(-1);
      if (
        this.streamed &&
        last &&
        isPlainText(last) &&
        isPlainText(part) &&
        !last.thought === !part.thought
      ) {
        last.text += part.text ?? '';
      } else {
        this.parts.push({ ...part });
      }
    }
    return parts;
  }

  finish(): ModelResponse {
    const { finishReason, modelVersion, usage } = this;
    const { blockReason, blockReasonMessage } = this.feedback ?? {};
    if (blockReason || blockReasonMessage) {
      const finishMessage = `Gemini blocked the prompt: ${[blockReason, blockReasonMessage].filter(Boolean).join(', ')}`;
      return { finishReason: 'blocked', finishMessage, usage, modelVersion };
    }
    this.assertUsable();
    const explained = finishReason === 'STOP' ? [] : [finishReason, this.finishMessage].filter(Boolean);
    const metadata = this.grounding.toMetadata(this.parts);
    return {
      message: { role: 'model', content: this.content(), ...(metadata && { metadata }) },
      finishReason: toFinishReason(finishReason),
      finishMessage: explained.join(': ') || undefined,
      usage,
      modelVersion,
    };
  }

  private assertUsable(): void {
    const { finishReason } = this;
    if (this.streamed && !finishReason) {
      throw passingFailure('stream-broken', "Gemini's stream ended before its answer did.");
    }
    if (!this.hasCandidate) throw passingFailure('malformed-response', "Gemini's response holds no answer.");
    if (finishReason && GARBLED.has(finishReason)) {
      const reason = finishReason === 'MALFORMED_RESPONSE' ? 'malformed-response' : 'malformed-function-call';
      throw passingFailure(reason, `Gemini could not form its answer (${finishReason}).`);
    }
    if (this.parts.some(({ functionCall: call }) => call && !isWholeCall(call))) {
      throw passingFailure(
        'malformed-function-call',
        'Gemini sent a call without a name or whole arguments.',
      );
    }
    if (finishReason === 'MISSING_THOUGHT_SIGNATURE') {
      throw new RekindleError({
        status: 'INVALID_ARGUMENT',
        reason: 'model-refused-request',
        message: "Gemini misses a thought signature. Pass the model's messages back with their metadata.",
      });
    }
  }

  private content(): Part[] {
    const content: Part[] = [];
    const firstCall = this.parts.find((part) => part.functionCall);
    for (const wire of this.parts) {
      const last = content.at(-1);
      if (last && isBareSignature(wire)) {
        content[content.length - 1] = withRemainder(last, {
          after: [...(remainderOf(last)?.after ?? []), wire],
        });
        continue;
      }
      const part = fromWirePart(wire, this.declarations);
      const unsigned = wire === firstCall && !wire.thoughtSignature;
      content.push(unsigned ? withRemainder(part, { unsignedBy: this.model }) : part);
    }
    return content;
  }
}

function isPlainText(part: WirePart): boolean {
  return Object.keys(part).every((field) => field === 'text' || field === 'thought');
}

function isBareSignature({ thoughtSignature, ...rest }: WirePart): boolean {
  return thoughtSignature !== undefined && !rest.text && isPlainText(rest);
}

/** Only Vertex AI sends arguments in pieces. Running such a piece would act on half a request. */
function isWholeCall({ name, args, willContinue, partialArgs }: Record<string, unknown>): boolean {
  return typeof name === 'string' && name !== '' && isRecord(args ?? {}) && !willContinue && !partialArgs;
}

function toFinishReason(reason: string | undefined): ModelFinishReason {
  if (reason === 'STOP') return 'stop';
  if (reason === 'MAX_TOKENS' || reason === 'CONTINUATION') return 'length';
  if (!reason || reason === 'FINISH_REASON_UNSPECIFIED') return 'unknown';
  return BLOCKED.test(reason) ? 'blocked' : 'other';
}

function toUsage(usage: UsageMetadata): Usage {
  const inputTokens = (usage.promptTokenCount ?? 0) + (usage.toolUsePromptTokenCount ?? 0);
  const outputTokens = (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0);
  const { totalTokenCount: totalTokens, cachedContentTokenCount: cachedTokens } = usage;
  return addUsage(NO_USAGE, { inputTokens, outputTokens, totalTokens, cachedTokens });
}
