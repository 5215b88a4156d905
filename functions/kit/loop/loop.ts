import type { Message } from '../messages/message.js';
import type { Schema } from '../schema/schema.js';
import type { Scope } from '../steps/scope.js';
import type { Group } from '../steps/step-runner.js';
import type { GenerateChunk, GenerateOptions, Summarize } from './options.js';
import type { Registry } from './registry.js';
import type { Toolbox } from './toolbox.js';

/** All that one pass through the loop works with. */
export interface Loop {
  readonly options: GenerateOptions;
  readonly registry: Registry;
  readonly toolbox: Toolbox;
  readonly group: Group;
  readonly scope: Scope;
  /** Set when the final answer must be JSON. */
  readonly output?: { schema?: Schema };
  /** Set when what is cut from the history is to be summarised. */
  readonly summarize?: Summarize;
  /** The history, which the loop appends to. */
  readonly messages: Message[];
  /** Takes part of the message that comes next, as it really happens. Absent when nobody listens. */
  readonly onChunk?: ChunkListener;
  /** The same for the caller's `stream`, which a replay fills too. */
  readonly toStream?: ChunkListener;
}

type ChunkListener = (role: GenerateChunk['role'], content: GenerateChunk['content']) => void;
