import { type ReactNode, useEffect, useRef, useState } from 'react';
import { RequestError } from 'rekindle/client';
import { useFlow } from 'rekindle/react';
import type { FlowInfo, FunctionInfo, ToolInfo } from '../../api.js';
import { useDialog } from '../dialog.js';
import { Alert, Badge, Empty, Working } from '../parts.js';
import { go, useRoute } from '../shell/route.js';
import type { Caller } from '../shell/sign-in.js';
import { Composer } from './composer.js';
import { ConnectCard } from './connect-card.js';
import { InterruptCard } from './interrupt-card.js';
import { EventDialog, Later } from './later.js';
import { Timeline, useSteps } from './timeline.js';
import { Transcript } from './transcript.js';
import { useCards } from './use-cards.js';

interface Props {
  caller: Caller;
  flow: FlowInfo;
  tools: ToolInfo[];
  stores: FunctionInfo[];
  menu: ReactNode;
  /** It stays mounted behind the Tools page, so that nothing typed is lost. */
  hidden: boolean;
}

export function Chat({ caller, flow, tools, stores, menu, hidden }: Props): ReactNode {
  const { uid } = caller.user;
  const takesText = flow.inputSchema?.type === 'string';
  const thread = useFlow(caller.functionsFor(flow), flow.name, {
    threadId: useRoute().thread,
    storageKey: false,
    live: flow.live,
    runs: !takesText,
  });
  const { threadId, runId, status, error, refresh } = thread;
  const [timelineOpen, setTimelineOpen] = useState(() => matchMedia('(min-width: 1100px)').matches);

  useEffect(() => {
    if (threadId) go({ thread: threadId }, 'replace');
  }, [threadId]);

  const scroller = useRef<HTMLDivElement>(null);
  function send(input: unknown): Promise<unknown> {
    // The scroller is reversed, so its origin is the newest message.
    scroller.current?.scrollTo(0, 0);
    return thread.send(input);
  }

  const address = threadId ? { flow: flow.name, uid, threadId } : undefined;
  const { cards, isFresh } = useCards(thread, address);
  const steps = useSteps(thread, address);
  const sendingEvent = useDialog<string>();
  const isAnswering = cards.length > 0 && cards.every(({ given }) => given);
  const failedRun = status === 'failed' && !(error instanceof RequestError);
  const isDisconnected = threadId && error instanceof RequestError && !error.reason;
  return (
    <main className="chat" hidden={hidden} data-timeline-open={timelineOpen}>
      <header className="bar">
        {menu}
        <div className="title">
          <h1>{flow.name}</h1>
          {runId && <Badge state={status} />}
        </div>
        {['running', 'interrupted', 'waiting'].includes(status) && <CancelButton cancel={thread.cancel} />}
        <button type="button" aria-pressed={timelineOpen} onClick={() => setTimelineOpen(!timelineOpen)}>
          Timeline
        </button>
      </header>
      <div ref={scroller} className="scroller">
        <div className="conversation" role="log" aria-label="Conversation" data-fresh={isFresh}>
          {status === 'idle' && !error && (
            <Empty title={`Start a thread with ${flow.name}`}>
              You are signed in as <code>{uid}</code>. Calls show here as they happen, and those that need you
              wait for your answer.
            </Empty>
          )}
          <Transcript
            thread={thread}
            cards={cards}
            tools={tools}
            steps={steps.value?.steps ?? []}
            onEdit={takesText ? thread.edit : undefined}
          />
          {cards.map((card) =>
            card.interrupt.kind === 'connect' ? (
              <ConnectCard key={card.interrupt.id} {...{ card, caller, stores }} />
            ) : (
              <InterruptCard
                key={card.interrupt.id}
                card={card}
                tool={tools.find(({ name }) => name === card.interrupt.tool)}
              />
            ),
          )}
          {address && <Later thread={thread} address={address} onSendEvent={sendingEvent.open} />}
          {status === 'loading' && <Working label="Opening" />}
          {(status === 'running' || isAnswering) && !error && <Working label="Working" />}
          {status === 'cancelled' && <p className="note">The run was cancelled.</p>}
          {(status === 'done' || status === 'cancelled') && (
            <div className="actions small-actions">
              <button type="button" className="quiet" onClick={() => thread.regenerate()}>
                Regenerate
              </button>
            </div>
          )}
          <Alert
            message={cards.some(({ refusal }) => refusal === error?.message) ? undefined : error?.message}
            retry={failedRun ? thread.retry : isDisconnected ? refresh : undefined}
          />
        </div>
      </div>
      <Composer flow={flow} thread={thread} cards={cards.length} onSend={send} />
      {timelineOpen && (
        <Timeline steps={steps} status={status}>
          {address && (
            <button type="button" onClick={() => sendingEvent.open('')}>
              Send an event
            </button>
          )}
        </Timeline>
      )}
      {address && sendingEvent.current !== undefined && (
        <EventDialog
          address={address}
          name={sendingEvent.current}
          onSent={refresh}
          onClose={sendingEvent.close}
        />
      )}
    </main>
  );
}

/** A working run takes a few seconds to notice. */
function CancelButton({ cancel }: { cancel(): Promise<void> }): ReactNode {
  const [waiting, setWaiting] = useState(false);
  function press(): void {
    setWaiting(true);
    void cancel().then(() => setWaiting(false));
  }
  return (
    <button type="button" aria-disabled={waiting} onClick={waiting ? undefined : press}>
      {waiting ? 'Cancelling…' : 'Cancel run'}
    </button>
  );
}
