import { RekindleError } from '../common/errors.js';

/** The user has no room for more, and waiting will not change that. */
export function limitReached(reason: 'too-many-tools' | 'too-many-secrets', message: string): RekindleError {
  return new RekindleError({ status: 'RESOURCE_EXHAUSTED', reason, message, retryable: false });
}
