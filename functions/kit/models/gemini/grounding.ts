import { withoutUndefined } from '../../common/json.js';
import type { MessageMetadata } from '../../messages/message.js';
import type { Citation, Source } from '../../messages/source.js';
import type { Candidate, GroundingChunk, GroundingSupport, Recitation, Segment, WirePart } from './wire.js';

/** Collects what an answer cites. In a stream, each chunk adds to the lists of those before it. */
export class Grounding {
  readonly #chunks: GroundingChunk[] = [];
  readonly #supports: GroundingSupport[] = [];
  readonly #recitations: Recitation[] = [];
  #searchSuggestions?: string;

  add({ groundingMetadata: grounding, citationMetadata: recited }: Candidate): void {
    this.#chunks.push(...(grounding?.groundingChunks ?? []));
    this.#supports.push(...(grounding?.groundingSupports ?? []));
    this.#recitations.push(...(recited?.citationSources ?? recited?.citations ?? []));
    this.#searchSuggestions = grounding?.searchEntryPoint?.renderedContent ?? this.#searchSuggestions;
  }

  /** Nothing for an answer that cites nothing. */
  toMetadata(parts: WirePart[]): MessageMetadata | undefined {
    const byIdentity = new Map<string, Source>();
    function sourceOf(fields: Omit<Source, 'citations'>): Source | undefined {
      const identity = JSON.stringify(fields);
      if (identity === '{}') return undefined;
      if (!byIdentity.has(identity)) byIdentity.set(identity, { ...withoutUndefined(fields), citations: [] });
      return byIdentity.get(identity);
    }
    function cite(source: Source | undefined, citation: Citation | undefined): void {
      const isKnown = source?.citations.some(
        ({ start, end }) => start === citation?.start && end === citation.end,
      );
      if (citation && !isKnown) source?.citations.push(citation);
    }

    const numbered = this.#chunks.map((chunk) => {
      const { uri, sourceUri, title, text } =
        chunk.web ?? chunk.retrievedContext ?? chunk.maps ?? chunk.image ?? {};
      return sourceOf({ url: uri ?? sourceUri, title, passage: text });
    });
    for (const { segment = {}, groundingChunkIndices = [] } of this.#supports) {
      const citation = locate(segment, parts);
      for (const index of groundingChunkIndices) cite(numbered[index], citation);
    }
    for (const { uri, title, license, ...segment } of this.#recitations) {
      cite(sourceOf({ url: uri, title, license: license || undefined }), locate(segment, parts));
    }
    const sources = byIdentity.size > 0 ? [...byIdentity.values()] : undefined;
    const searchSuggestions = this.#searchSuggestions;
    return sources || searchSuggestions ? withoutUndefined({ sources, searchSuggestions }) : undefined;
  }
}

/**
 * Gemini counts UTF-8 bytes. Its reference says that they are those of one part, but recorded answers
 * name no part and count through the whole text. The text that a segment quotes settles which it is.
 */
function locate(
  { partIndex, startIndex = 0, endIndex = 0, text: quoted }: Segment,
  parts: WirePart[],
): Citation | undefined {
  const texts = parts.map((part) => (part.thought ? '' : (part.text ?? '')));
  const whole = texts.join('');
  for (const origin of [texts.slice(0, partIndex ?? 0).join('').length, 0]) {
    const bytes = Buffer.from(whole.slice(origin));
    const start = origin + bytes.toString('utf8', 0, startIndex).length;
    const text = bytes.toString('utf8', startIndex, endIndex);
    const isRight = quoted ? text === quoted : endIndex <= bytes.length && whole.startsWith(text, start);
    if (text && isRight) return { start, end: start + text.length, text };
  }
  const start = quoted ? whole.indexOf(quoted) : -1;
  return quoted && start >= 0 ? { start, end: start + quoted.length, text: quoted } : undefined;
}
