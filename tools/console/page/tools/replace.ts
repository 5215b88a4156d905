import type { RequestError } from 'rekindle/client';

/** Saves without overwriting and, if the name is taken, asks first. Only the server knows what another window has stored. */
export async function askingToReplace<T>(what: string, save: (overwrite: boolean) => Promise<T>): Promise<T> {
  try {
    return await save(false);
  } catch (error) {
    if ((error as RequestError).reason !== 'name-taken') throw error;
    if (confirm(`${what} is already stored. Replace it?`)) return save(true);
    throw new Error(`${what} is already stored. Choose another name.`);
  }
}
