import { failedPrecondition, RekindleError } from '../../common/errors.js';

export function connectionRequired(name: string): RekindleError {
  return failedPrecondition('connection-required', `The user must connect "${name}" first.`);
}

export function isConnectionRequired(error: unknown): boolean {
  return error instanceof RekindleError && error.reason === 'connection-required';
}
