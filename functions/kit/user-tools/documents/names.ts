import { invalidArgument, RekindleError } from '../../common/errors.js';

const MAX_LENGTH = 128;

export function tidyName(name: string): string {
  return name.trim().normalize();
}

/** Whether Firestore takes `name` as the id of one document, and not as a path. */
export function isDocumentId(name: string): boolean {
  return Buffer.byteLength(name) <= 1500 && !/^(|\.\.?|__.*__)$|[/\p{Cs}]/su.test(name);
}

export function isName(name: string): boolean {
  return name.length <= MAX_LENGTH && isDocumentId(name) && !/\p{Cc}/u.test(name);
}

export const NAME_RULE = `must be 1 to ${MAX_LENGTH} characters on one line, without "/", and not ".", ".." or like "__this__"`;

export function parseName(given: unknown, field = 'name'): string {
  const name = typeof given === 'string' ? tidyName(given) : '';
  if (!isName(name)) throw invalidArgument('invalid-name', `${field}: ${NAME_RULE}.`);
  return name;
}

export function nameTaken(what: 'tool' | 'secret', name: string): RekindleError {
  const message = `A ${what} named "${name}" is already stored.`;
  return new RekindleError({ status: 'ALREADY_EXISTS', reason: 'name-taken', message });
}
