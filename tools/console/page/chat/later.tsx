import { type ReactNode, useState } from 'react';
import type { Wait } from 'rekindle/client';
import type { UseFlow } from 'rekindle/react';
import type { ThreadAddress, ThreadEvent } from '../../api.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { ask } from '../local-api.js';
import { Alert, Badge, dateTime } from '../parts.js';

interface Props {
  thread: UseFlow;
  address: ThreadAddress;
  onSendEvent(name: string): void;
}

/** What goes on without the user: the run's waits, and the thread's detached calls with theirs. */
export function Later({ thread, address, onSendEvent }: Props): ReactNode {
  const [problem, setProblem] = useState<string>();
  const [isSkipping, setIsSkipping] = useState(false);
  if (thread.waits.length + thread.detached.length === 0) return null;

  async function skip(name: string, callId?: string): Promise<void> {
    if (isSkipping) return;
    setProblem(undefined);
    setIsSkipping(true);
    await ask('skipWait', address, { name, callId }).then(thread.refresh, (error: Error) =>
      setProblem(error.message),
    );
    setIsSkipping(false);
  }

  const showWaits = (waits: Wait[] = [], callId?: string): ReactNode =>
    waits.map(({ kind, name, until }, index) => (
      // biome-ignore lint/suspicious/noArrayIndexKey: waits may share a name, and hold no state
      <div key={index} className="actions">
        <p>
          {kind === 'sleep' ? 'Sleeps at' : 'Waits for'} <code>{name}</code>
          {until && <small> until {dateTime(until)}</small>}
        </p>
        {kind === 'event' && (
          <button type="button" aria-label={`Send ${name}`} onClick={() => onSendEvent(name)}>
            Send it
          </button>
        )}
        {until && (
          <button
            type="button"
            aria-label={`Skip ${name}`}
            aria-disabled={isSkipping}
            onClick={() => skip(name, callId)}
          >
            {kind === 'sleep' ? 'Skip' : 'Time out'}
          </button>
        )}
      </div>
    ));

  return (
    <section className="later small-actions" aria-label="Going on later">
      {thread.waits.length > 0 && <div>{showWaits(thread.waits)}</div>}
      {thread.detached.map(({ id, tool, input, status, waits }) => (
        <div key={id}>
          <div className="actions">
            <code>{tool}</code>
            <Badge state={status} />
            <small className="clipped">{JSON.stringify(input)?.slice(0, 200)}</small>
            <button
              type="button"
              className="quiet"
              aria-label={`Cancel ${tool}`}
              onClick={() => thread.cancelCall(id)}
            >
              Cancel
            </button>
          </div>
          {showWaits(waits, id)}
        </div>
      ))}
      <Alert message={problem} />
    </section>
  );
}

const EVENT_FORM = {
  properties: {
    event: { type: 'string', title: 'Event' },
    key: { type: 'string', title: 'Key', description: 'An event whose key was seen before is dropped.' },
    data: { title: 'Data', examples: [{ status: 'ready' }] },
  },
  required: ['event'],
};

export function EventDialog(props: {
  address: ThreadAddress;
  name: string;
  onSent(): void;
  onClose(): void;
}): ReactNode {
  async function send(event: unknown): Promise<void> {
    await ask('sendEvent', props.address, event as ThreadEvent);
    props.onClose();
    props.onSent();
  }
  return (
    <Dialog title="Send an event" onClose={props.onClose}>
      <p className="muted">As your webhook would. One that nothing waits for yet is kept.</p>
      <SchemaForm
        schema={EVENT_FORM}
        label="Event"
        initial={{ event: props.name || undefined }}
        action="Send"
        onSubmit={send}
      />
    </Dialog>
  );
}
