import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { Allowance, MAX_ENTRIES } from '../../common/allowance.js';
import { failedPrecondition } from '../../common/errors.js';
import { isRecord, type Json } from '../../common/json.js';
import type { Part } from '../../messages/message.js';
import type { MultipartResult } from '../../tools/tool.js';
import { parseExactJson } from '../exact-json.js';
import { type Redact, redactJson } from '../secrets/redact.js';

const MAX_ERROR_LENGTH = 4000;
/** Text that is not JSON is slow to find out, and a server may send any number of pieces. */
const MAX_COMPARED = 1000;
/** What models take in a tool's result. Any other type would fail the model call, and so the run. */
const SHOWN_MEDIA = ['image/png', 'image/jpeg', 'image/webp', 'application/pdf'];

/** The output is the structured result, with any text that adds to it as content; or else the text. */
export function toResult(
  { content, structuredContent, isError }: CallToolResult,
  redact: Redact,
): MultipartResult {
  const structure = structuredContent as Json | undefined;
  const parts = content.map(toPart);
  const texts = parts.flatMap((part) => part.text ?? []);
  const text = redact((structure === undefined ? texts : withoutRepeats(texts, structure)).join('\n'));
  const output = structure === undefined ? undefined : redactJson(structure, redact);
  if (isError) {
    const message = [text, JSON.stringify(output)].filter(Boolean).join('\n') || 'The tool failed.';
    throw failedPrecondition('mcp-error', message.slice(0, MAX_ERROR_LENGTH));
  }
  const media = parts.filter((part) => part.media && redact(part.media.url) === part.media.url);
  const beside = output !== undefined && text ? [{ text }, ...media] : media;
  return { output: output === undefined ? text : output, ...(beside.length > 0 && { content: beside }) };
}

/**
 * Servers repeat the structure as JSON text, for older clients. Some wrap a plain value or a list in
 * an object of one field, and repeat that value, or each item in turn.
 */
function withoutRepeats(texts: string[], structure: Json): string[] {
  const fields = isRecord(structure) ? Object.values(structure) : [];
  const inner = fields.length === 1 ? fields[0] : undefined;
  return texts.filter((text, index) => {
    if (index >= MAX_COMPARED) return true;
    const readings = [text, readJson(text)];
    const wholes = [structure, inner, Array.isArray(inner) ? inner[index] : undefined];
    return !wholes.some(
      (value) => value !== undefined && readings.some((each) => isDeepStrictEqual(each, value)),
    );
  });
}

function readJson(text: string): Json | undefined {
  try {
    return parseExactJson(text, 'The text', new Allowance({ maxEntries: MAX_ENTRIES }));
  } catch {
    return undefined;
  }
}

function toPart(block: ContentBlock): Part {
  if (block.type === 'text') return { text: block.text };
  if (block.type === 'resource_link') return { text: `${block.name}: ${block.uri}` };
  if (block.type !== 'resource') return mediaPart(block.mimeType, block.data);
  const { resource } = block;
  return 'text' in resource
    ? { text: resource.text }
    : mediaPart(resource.mimeType ?? 'binary', resource.blob);
}

function mediaPart(contentType: string, base64: string): Part {
  if (!SHOWN_MEDIA.includes(contentType)) return { text: `[${contentType} content, which is not shown]` };
  return { media: { url: `data:${contentType};base64,${base64}`, contentType } };
}
