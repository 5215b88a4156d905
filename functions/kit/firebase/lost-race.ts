import type { WriteBatch, WriteResult } from 'firebase-admin/firestore';

// gRPC's codes. Under `preferRest` they come as HTTP's, or as what firebase-admin 13 guesses from those.
const NOT_FOUND = [5, 404];
const CONFLICT = [6, 10, 409];
const FAILED_PRECONDITION = [9, 412];
const BAD_REQUEST = [3, 400];
const ABORTED = 10;

/** Whether a write was refused because its document had changed, appeared or gone. */
export function isLostRace(error: unknown): boolean {
  const { code = 0, message = '' } = error as { code?: number; message?: string };
  // HTTP has one status for a failed precondition and a malformed request.
  if (BAD_REQUEST.includes(code)) return /FAILED_PRECONDITION|required base version/.test(message);
  return [...NOT_FOUND, ...CONFLICT, ...FAILED_PRECONDITION].includes(code);
}

/**
 * Commits `batch`, and gives undefined if it lost a race. The client would send an ABORTED commit again for
 * ten minutes, and under `preferRest` firebase-admin 13 takes "already exists" for that
 * (firebase-admin-node#2587). The override can go with support for that version.
 */
export async function commitUnlessBeaten(batch: WriteBatch): Promise<WriteResult[] | undefined> {
  const internals = batch as unknown as { _commit(options: { retryCodes?: number[] }): unknown };
  const send = internals._commit;
  internals._commit = (options) =>
    send.call(batch, { ...options, retryCodes: options.retryCodes?.filter((code) => code !== ABORTED) });
  try {
    return await batch.commit();
  } catch (error) {
    if (isLostRace(error)) return undefined;
    throw error;
  }
}
