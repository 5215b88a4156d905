import type { ReactNode } from 'react';
import type { Interrupt } from 'rekindle/client';

interface Question {
  server: string;
  message: string;
  url?: string;
}

/** The question in an interrupt that an MCP server raised. */
export function serverQuestion({ kind, metadata }: Interrupt): Question | undefined {
  const { server, message, url } = Object(metadata);
  if (kind !== 'input' || typeof server !== 'string' || typeof message !== 'string') return undefined;
  return { server, message, url: /^https?:/.test(url) ? String(url) : undefined };
}

export function ServerQuestion({ server, message, url }: Question): ReactNode {
  return (
    <>
      <small>{server} asks:</small>
      <p className="said">{message}</p>
      {url && (
        <a href={url} target="_blank" rel="noreferrer">
          {url}
        </a>
      )}
    </>
  );
}
