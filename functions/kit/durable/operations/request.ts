import type { Chunk } from '../../protocol/index.js';
import type { Caller } from '../format/thread.js';
import type { Worker } from '../worker/worker.js';

/** One request: who sent it, where its chunks go, and the worker that acts for it. */
export interface RequestContext {
  readonly worker: Worker;
  /** Absent when the owner's backend is asking. */
  readonly caller?: Caller;
  /** Who the owner's backend says is answering. */
  readonly by?: string;
  /** Absent when no client is streaming. */
  readonly send?: (chunk: Chunk) => void;
}
