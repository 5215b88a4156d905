import type { Chunk } from '../functions/kit/protocol/index.js';

/** A run that is being followed. */
export interface Streamed<Result> {
  /** Its chunks, as they come. Reading them is optional. */
  stream: AsyncIterable<Chunk>;
  /** What `send` would have given. */
  reply: Promise<Result>;
}

/** Turns a listener into an iterable. Either half may be left unread, and an error reaches both. */
export function chunkStream<Result>(
  run: (onChunk: (chunk: Chunk) => void) => Promise<Result>,
): Streamed<Result> {
  const queue: Chunk[] = [];
  let ended = false;
  let wake: (() => void) | undefined;

  const reply = run((chunk) => {
    queue.push(chunk);
    wake?.();
  });
  const end = (): void => {
    ended = true;
    wake?.();
  };
  reply.then(end, end);

  async function* read(): AsyncGenerator<Chunk> {
    while (queue.length > 0 || !ended) {
      if (queue.length > 0) yield* queue.splice(0);
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    await reply;
  }
  return { stream: read(), reply };
}
