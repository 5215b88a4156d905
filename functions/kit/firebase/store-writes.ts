import { type DocumentReference, Timestamp, type WriteBatch } from 'firebase-admin/firestore';
import type {
  Change,
  HeadDocument,
  LiveDocument,
  StoredDocument,
  Version,
} from '../durable/storage/store.js';
import { SEGMENTS } from './layout.js';
import type { Payloads } from './payloads.js';

// How the store's documents are written as Firestore's.

/** What a `Version` is in Firestore. */
export interface DocumentVersion {
  updateTime: Timestamp;
  /** Those of its payload, which the next commit has no use for. */
  parts: string[];
}

/** Adds a head and its new segments to `batch`, and gives the parts of the head's payload. */
export async function putHead(
  batch: WriteBatch,
  payloads: Payloads,
  { document, version, segments, keptUntil }: NonNullable<Change['head']>,
): Promise<string[]> {
  const expireAt = Timestamp.fromMillis(keptUntil);
  const fields = await payloads.write(payloads.head, document.payload, expireAt);
  put(batch, payloads.head, { ...headFields(document), ...fields }, version);
  for (const { name, payload } of segments) {
    const segment = payloads.head.collection(SEGMENTS).doc(name);
    batch.set(segment, { expireAt, ...(await payloads.write(segment, payload, expireAt)) });
  }
  return fields.parts;
}

export function put(
  batch: WriteBatch,
  reference: DocumentReference,
  fields: object,
  version: Version | undefined,
): void {
  if (version === undefined) batch.create(reference, fields);
  else batch.update(reference, fields, { lastUpdateTime: (version as DocumentVersion).updateTime });
}

export function putLive(
  batch: WriteBatch,
  reference: DocumentReference | undefined,
  live: LiveDocument | null,
): void {
  if (!reference) return;
  if (!live) return void batch.delete(reference);
  const { updatedAt, expiresAt, ...fields } = live;
  batch.set(reference, {
    ...fields,
    updatedAt: Timestamp.fromMillis(updatedAt),
    expireAt: Timestamp.fromMillis(expiresAt),
  });
}

export function plainFields({ payload, expiresAt }: StoredDocument): object {
  return { payload, expireAt: Timestamp.fromMillis(expiresAt) };
}

/** Only `update` takes a precondition, and it keeps what it is not given, so every field is written. */
function headFields({ listing, spent, open = [], expiresAt }: HeadDocument): object {
  return {
    flow: listing?.flow ?? null,
    status: listing?.status ?? null,
    title: listing?.title ?? null,
    open,
    updatedAt: listing ? Timestamp.fromMillis(listing.updatedAt) : null,
    spent: spent?.tokens ? { [`day${spent.day}`]: spent.tokens } : {},
    expireAt: Timestamp.fromMillis(expiresAt),
  };
}
