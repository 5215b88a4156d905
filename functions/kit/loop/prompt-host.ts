import type { Context } from '../steps/scope.js';
import type { GroupName } from '../steps/step-runner.js';
import type { GenerateOptions } from './options.js';
import type { GenerateResponse, GenerateStream } from './response.js';

/**
 * What prompts need of an instance. Call it synchronously, which claims the step's position, and
 * render inside `resolveOptions`.
 */
export interface PromptHost {
  readonly promptDir?: string;
  readonly context?: Context;
  generate(step: GroupName, resolveOptions: () => Promise<GenerateOptions>): Promise<GenerateResponse>;
  generateStream(step: GroupName, resolveOptions: () => Promise<GenerateOptions>): GenerateStream;
}
