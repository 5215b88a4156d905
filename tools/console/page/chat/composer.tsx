import { type ReactNode, type SubmitEvent, useEffect, useRef, useState } from 'react';
import type { UseFlow } from 'rekindle/react';
import type { FlowInfo } from '../../api.js';
import { submitOnEnter } from '../forms/field-input.js';
import { SchemaForm } from '../forms/schema-form.js';

interface Props {
  flow: FlowInfo;
  thread: UseFlow;
  /** How many cards are on show. */
  cards: number;
  onSend(input: unknown): Promise<unknown>;
}

export function Composer({ flow, thread, cards, onSend }: Props): ReactNode {
  const { threadId, runId, status } = thread;
  const [text, setText] = useState('');
  const busy = status === 'running' || status === 'loading';

  // A card that leaves takes the focus with it. On a touch screen, focusing would raise the keyboard.
  const footer = useRef<HTMLElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are when a card or button goes
  useEffect(() => {
    if (document.activeElement !== document.body || matchMedia('(pointer: coarse)').matches) return;
    footer.current?.querySelector<HTMLElement>('textarea, input, select')?.focus();
  }, [status, cards]);

  // A message that started no run comes back, in its own thread, ahead of anything typed since.
  const [failed, setFailed] = useState<{ text: string; threadId?: string; runId?: string }>();
  const isBack = failed && failed.threadId === threadId && failed.runId === runId;
  if (isBack) setText(text ? `${failed.text}\n${text}` : failed.text);
  if (isBack || (failed && thread.error)) setFailed(undefined);

  async function sendText(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (busy || text.trim() === '') return;
    setText('');
    if (!(await onSend(text))) setFailed({ text, threadId, runId });
  }

  return (
    <footer ref={footer} className="composer">
      {flow.inputSchema?.type === 'string' ? (
        <form className="row" onSubmit={sendText}>
          <textarea
            aria-label="Message"
            placeholder={status === 'interrupted' ? 'Answer above, or move on' : `Message ${flow.name}`}
            rows={1}
            value={text}
            onChange={({ target }) => setText(target.value)}
            onKeyDown={submitOnEnter}
          />
          <button type="submit" className="primary" disabled={busy}>
            Send
          </button>
        </form>
      ) : (
        <SchemaForm schema={flow.inputSchema} label="Input" action="Run" disabled={busy} onSubmit={onSend} />
      )}
    </footer>
  );
}
