import { type Part, textOf } from '../messages/message.js';
import type { TextListener } from '../steps/step-runner.js';

/** Carries one model turn to the caller's `onChunk` and to a streaming client, each part once. */
export class TurnStream {
  #sent = false;
  #open = true;

  constructor(
    private readonly toCaller: ((content: Part[]) => void) | undefined,
    private readonly toClient: TextListener | undefined,
  ) {}

  get wanted(): boolean {
    return this.toCaller !== undefined || this.toClient !== undefined;
  }

  /** Calls are held back for `finish`, when their refs are final. */
  send(parts: Part[]): void {
    const content = parts.filter((part) => !part.toolRequest && part.text !== '');
    if (content.length === 0 || !this.#open) return;
    this.#sent = true;
    this.toCaller?.(content);
    this.toClient?.send(textOf(content));
  }

  /** Sends what the model did not stream. */
  finish(parts: Part[]): void {
    if (!this.#sent) this.send(parts);
    const calls = parts.filter((part) => part.toolRequest);
    if (calls.length > 0) this.toCaller?.(calls);
  }

  /** A model that ignores its abort signal may go on sending. */
  close(): void {
    this.#open = false;
  }

  /** Whether another attempt could stream without text showing twice. Only a client can be told to drop it. */
  takeBack(): boolean {
    if (this.#sent && this.toCaller) return false;
    this.toClient?.reset();
    this.#sent = false;
    return true;
  }
}
