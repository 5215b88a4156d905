import type { WirePart, WireResponse } from '../../../functions/kit/models/gemini/wire.js';
import type { Recording } from './recordings.js';

// Reads a recording directly and shares no code with the adapter, so that the two can disagree.

export interface Summary {
  text: string;
  reasoning: string;
  calls: { name: string; input: unknown }[];
  finishReason: string;
  usage: { inputTokens: number; outputTokens: number; totalTokens: number; cachedTokens?: number };
}

export type Expected =
  | { kind: 'answer'; summary: Summary; parts: WirePart[]; citations: string[]; searchSuggestions?: string }
  | { kind: 'blocked' }
  | { kind: 'error'; retryable: boolean; status?: string; retryAfterSeconds?: number };

const FILTERED = ['SAFETY', 'RECITATION', 'BLOCKLIST', 'PROHIBITED_CONTENT', 'SPII', 'IMAGE_SAFETY'];
const FINISH_REASONS: Record<string, string> = { STOP: 'stop', MAX_TOKENS: 'length', '': 'unknown' };
const BROKEN: Expected = { kind: 'error', retryable: true };

export function expectationOf({ status, stream, body }: Recording): Expected {
  if (status !== 200) {
    const delay = /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1];
    return {
      kind: 'error',
      status: JSON.parse(body).error.status,
      retryable: (status === 429 && !body.includes('PerDay')) || status >= 500,
      retryAfterSeconds: delay === undefined ? undefined : Number(delay),
    };
  }
  const lines = body.split(/\r?\n/).filter((line) => line.trim());
  if (stream && !lines.every((line) => line.startsWith('data:'))) return BROKEN;
  const chunks: WireResponse[] = stream ? lines.map((line) => JSON.parse(line.slice(5))) : [JSON.parse(body)];
  const candidates = chunks.flatMap((chunk) => chunk.candidates?.slice(0, 1) ?? []);
  const finish = candidates.findLast((candidate) => candidate.finishReason)?.finishReason ?? '';
  if (/"blockReason(Message)?"/.test(body) || FILTERED.includes(finish)) return { kind: 'blocked' };
  if (candidates.length === 0 || (stream && !finish) || /"(willContinue|partialArgs)"/.test(body))
    return BROKEN;

  const parts = candidates.flatMap((candidate) => candidate.content?.parts ?? []);
  const textOf = (some: WirePart[]): string => some.map((part) => part.text ?? '').join('');
  const used = chunks.findLast((chunk) => chunk.usageMetadata)?.usageMetadata ?? {};
  const {
    promptTokenCount = 0,
    toolUsePromptTokenCount = 0,
    candidatesTokenCount = 0,
    thoughtsTokenCount = 0,
  } = used;
  const inputTokens = promptTokenCount + toolUsePromptTokenCount;
  const outputTokens = candidatesTokenCount + thoughtsTokenCount;
  const summary: Summary = {
    text: textOf(parts.filter((part) => !part.thought)),
    reasoning: textOf(parts.filter((part) => part.thought)),
    calls: parts.flatMap(({ functionCall: call }) =>
      call ? [{ name: call.name, input: call.args ?? {} }] : [],
    ),
    finishReason: FINISH_REASONS[finish] ?? 'other',
    usage: { inputTokens, outputTokens, totalTokens: used.totalTokenCount ?? inputTokens + outputTokens },
  };
  if (used.cachedContentTokenCount) summary.usage.cachedTokens = used.cachedContentTokenCount;
  const grounding = candidates.findLast((candidate) => candidate.groundingMetadata)?.groundingMetadata;
  const citations = (grounding?.groundingSupports ?? []).flatMap(({ segment, groundingChunkIndices = [] }) =>
    groundingChunkIndices.map((index) => {
      const { uri, text } = Object.values(grounding?.groundingChunks?.[index] ?? {})[0] ?? {};
      return describeCitation(uri ?? text, segment?.startIndex ?? 0, segment?.text);
    }),
  );
  const searchSuggestions = grounding?.searchEntryPoint?.renderedContent;
  return { kind: 'answer', summary, parts, citations: [...new Set(citations)].sort(), searchSuggestions };
}

export function describeCitation(
  source: string | undefined,
  firstByte: number,
  text: string | undefined,
): string {
  return JSON.stringify([source, firstByte, text]);
}

/** Spells unsigned text out letter by letter, since how it is divided is all that may differ on return. */
export function ignoringTextBreaks(parts: WirePart[]): unknown[] {
  return parts.flatMap((part): unknown[] => {
    const { text = '', thought, ...rest } = part;
    return Object.keys(rest).length > 0
      ? [part]
      : Array.from(text, (letter) => (thought ? `(${letter})` : letter));
  });
}
