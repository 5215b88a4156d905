import { copyAsJson } from '../../common/json.js';
import { type Part, textOf } from '../../messages/message.js';
import type { RecordedChunk } from '../format/journal.js';
import type { ReplayScope } from './replay-scope.js';

/**
 * Feeds one model call to a `stream` that the flow's code reads. That code may take steps between chunks,
 * so each chunk has a place in the journal's order, and a replay gives the same chunks at the same places.
 */
export class ModelStream {
  /** How many recorded chunks the code has been given. */
  seen = 0;
  /** Text that the code had from an attempt that was cut off, and that this attempt has yet to repeat. */
  #unrepeated = '';
  #heldBack: Part[][] = [];

  constructor(
    private readonly scope: ReplayScope,
    private readonly key: string,
    private readonly toStream: (content: Part[]) => void,
  ) {
    scope.sequencer.streams.set(key, (index) => {
      const chunk = scope.pass.records.step(key)?.chunks[index] as RecordedChunk;
      this.seen++;
      this.#unrepeated += textOf(toContent(chunk));
      toStream(toContent(chunk));
    });
  }

  /** Takes a live chunk. What repeats an earlier attempt is dropped, unless the new answer turns out to differ. */
  readonly send = (content: Part[]): void => {
    const text = textOf(content);
    const unrepeated = this.#unrepeated;
    const isRepeat = unrepeated !== '' && !content.some((part) => part.toolRequest);
    if (isRepeat && unrepeated.startsWith(text)) {
      this.#unrepeated = unrepeated.slice(text.length);
      this.#heldBack = this.#unrepeated ? [...this.#heldBack, content] : [];
      return;
    }
    const goesOn = isRepeat && text.startsWith(unrepeated);
    const fresh = goesOn ? [[{ text: text.slice(unrepeated.length) }]] : [...this.#heldBack, content];
    this.#unrepeated = '';
    this.#heldBack = [];
    for (const each of fresh) this.#release(each);
  };

  #release(content: Part[]): void {
    const [first] = content;
    const isBareText = content.length === 1 && first?.text !== undefined && !first.metadata;
    const chunk = isBareText ? first.text : copyAsJson(content);
    void this.scope.sequencer
      .release({ type: 'streamed', key: this.key, chunks: [chunk] })
      .then((isReleased) => isReleased && this.toStream(toContent(chunk)));
  }
}

function toContent(chunk: RecordedChunk): Part[] {
  return typeof chunk === 'string' ? [{ text: chunk }] : structuredClone(chunk);
}
