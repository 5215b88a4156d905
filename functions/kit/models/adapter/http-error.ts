import { RekindleError, type RekindleErrorOptions, type Status } from '../../common/errors.js';
import type { Reason } from '../../common/reasons.js';

const STATUS_BY_CODE: Record<number, Status> = {
  401: 'UNAUTHENTICATED',
  402: 'RESOURCE_EXHAUSTED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  408: 'DEADLINE_EXCEEDED',
  409: 'ABORTED',
  429: 'RESOURCE_EXHAUSTED',
  499: 'CANCELLED',
  500: 'INTERNAL',
  501: 'UNIMPLEMENTED',
  504: 'DEADLINE_EXCEEDED',
};

const REASON_BY_CODE: Record<number, Reason> = {
  401: 'invalid-api-key',
  402: 'out-of-credit',
  404: 'model-not-found',
  429: 'rate-limited',
};

/** What an HTTP status from a model's service means, before its body is looked at. */
export function meaningOf(
  code: number,
): Required<Pick<RekindleErrorOptions, 'status' | 'reason' | 'retryable'>> {
  const retryable = code === 408 || code === 429 || code >= 500;
  return {
    status: STATUS_BY_CODE[code] ?? (code >= 500 ? 'UNAVAILABLE' : 'INVALID_ARGUMENT'),
    reason: REASON_BY_CODE[code] ?? (retryable ? 'model-unavailable' : 'model-refused-request'),
    retryable,
  };
}

/** A failure that the same request may well not meet again. */
export function passingFailure(reason: Reason, message: string): RekindleError {
  return new RekindleError({ status: 'UNAVAILABLE', reason, message });
}
