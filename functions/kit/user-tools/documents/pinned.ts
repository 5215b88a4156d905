import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { Allowance, measureJson, type Size } from '../../common/allowance.js';
import { invalidArgument } from '../../common/errors.js';
import { nextTurn, pacer } from '../../common/pacer.js';
import type { SkippedTool, ToolAuth } from '../../protocol/user-tools.js';
import type { JsonSchema } from '../../schema/schema.js';
import type { Endpoint } from '../http/endpoint.js';
import { parseJsonInSlices } from '../json-slices.js';
import type { Account } from '../options.js';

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

const MAX_SET_BYTES = 8 * 1024 * 1024;
const FORMAT = 1;
/** Past this, other requests get the event loop between counting a set and parsing it. */
const LARGE_SET_BYTES = 1024 * 1024;
/** Past this, one `JSON.parse` would block for too long. Below it, slices would only be slower. */
const MAX_ENTRIES_AT_ONCE = 150_000;

/** The most that one set may hold. Spend it while the set is built, as a small source can expand to any size. */
export function setAllowance({ policy }: Account): Allowance {
  return new Allowance({ maxBytes: MAX_SET_BYTES, maxEntries: policy.limits.maxEntries });
}

/** Counts JSON text that is joining a set. */
export function spendOnSet(allowance: Allowance, json: string): void {
  try {
    allowance.spend('The set', json.length, measureJson(json).entries);
  } catch {
    throw setTooLarge();
  }
}

export async function pack(pinned: Pinned): Promise<Packed> {
  const json = Buffer.from(JSON.stringify({ format: FORMAT, ...pinned }));
  if (json.length > MAX_SET_BYTES) throw setTooLarge();
  return { data: await promisify(gzip)(json), bytes: json.length };
}

/** `admit` gets the set's size before it is parsed, and may throw. */
export async function unpack(
  data: unknown,
  admit: (size: Size) => void,
): Promise<{ pinned: Pinned; size: Size }> {
  if (!(data instanceof Uint8Array)) throw notPinned('Its tools have not been read yet');
  const options = { maxOutputLength: MAX_SET_BYTES, chunkSize: 256 * 1024 };
  const json = await unlessDamaged(async () => String(await promisify(gunzip)(data, options)));
  const size = { bytes: json.length, entries: measureJson(json).entries };
  admit(size);
  if (size.bytes > LARGE_SET_BYTES) await nextTurn();
  const { format, tools, skipped } = await unlessDamaged(async () => ({
    ...(size.entries > MAX_ENTRIES_AT_ONCE ? await parseJsonInSlices(json, pacer()) : JSON.parse(json)),
  }));
  if (format !== FORMAT) throw notPinned('Its tools were pinned by another version of Rekindle');
  return { pinned: { tools, skipped }, size };
}

/** Unpacks a set with no regard to the user's other documents. */
export async function unpackAlone(account: Account, data: unknown): Promise<Pinned> {
  const admit = ({ entries }: Size): void => setAllowance(account).spend('The stored set', 0, entries);
  return (await unpack(data, admit)).pinned;
}

async function unlessDamaged<T>(read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch {
    throw notPinned('Its pinned tools are damaged');
  }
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
