import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { invalidArgument } from '../../common/errors.js';
import type { SkippedTool, ToolAuth } from '../../protocol/user-tools.js';
import type { JsonSchema } from '../../schema/schema.js';
import type { Endpoint } from '../http/endpoint.js';

export interface PinnedTool {
  name: string;
  description: string;
  inputSchema: JsonSchema;
}

export interface PinnedOperation extends PinnedTool {
  /** Its `url` is only the part that follows the base URL. */
  endpoint: Endpoint;
  /** Set when the operation has a server of its own. */
  baseUrl?: string;
  auth: ToolAuth[];
}

/** A set's tools as they were when it was saved. */
export interface Pinned<T extends PinnedTool = PinnedTool> {
  tools: T[];
  skipped: SkippedTool[];
}

/** Compressed, some thousands of operations fit in one Firestore document, and so cost one read. */
export interface Packed {
  data: Uint8Array;
  /** Before compression. */
  bytes: number;
}

export const MAX_SET_BYTES = 8 * 1024 * 1024;
const FORMAT = 1;

export async function pack(pinned: Pinned): Promise<Packed> {
  const json = Buffer.from(JSON.stringify({ format: FORMAT, ...pinned }));
  if (json.length > MAX_SET_BYTES) throw setTooLarge();
  return { data: await promisify(gzip)(json), bytes: json.length };
}

export async function unpack(data: unknown): Promise<Pinned> {
  if (!(data instanceof Uint8Array)) throw notPinned('Its tools have not been read yet');
  try {
    const json = await promisify(gunzip)(data, { maxOutputLength: MAX_SET_BYTES, chunkSize: 256 * 1024 });
    const { format, tools, skipped } = JSON.parse(json.toString());
    if (format === FORMAT) return { tools, skipped };
  } catch {
    throw notPinned('Its pinned tools are damaged');
  }
  throw notPinned('Its tools were pinned by another version of Rekindle');
}

export function setTooLarge(): Error {
  return invalidArgument(
    'too-large',
    'These tools are too large for one document. Choose fewer with "operations" or "only", and save the rest under another name.',
  );
}

function notPinned(cause: string): Error {
  return invalidArgument(
    'not-pinned',
    `${cause}. Save an mcp document with put, and an openapi one with importOpenApi, which pin their tools.`,
  );
}
