import type { ConsoleApi } from '../api.js';

type Result<Name extends keyof ConsoleApi> = Promise<Awaited<ReturnType<ConsoleApi[Name]>>>;

export function ask<Name extends keyof ConsoleApi>(
  name: Name,
  ...args: Parameters<ConsoleApi[Name]>
): Result<Name> {
  return askUntil(undefined, name, ...args);
}

export async function askUntil<Name extends keyof ConsoleApi>(
  signal: AbortSignal | undefined,
  name: Name,
  ...args: Parameters<ConsoleApi[Name]>
): Result<Name> {
  const request = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(args),
    signal,
  };
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Error('The local stack does not answer. Is it still running?');
  });
  const { result, error } = await response.json();
  if (!response.ok) throw new Error(error);
  return result;
}
