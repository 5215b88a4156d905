import { Fragment, type ReactNode } from 'react';
import type { Part, ThreadMessage } from 'rekindle/client';
import type { UseFlow } from 'rekindle/react';
import type { TimelineStep, ToolInfo } from '../../api.js';
import { Badge, Json, Media, onlyText } from '../parts.js';
import { Call, viewOf, viewOfOutcome } from './call.js';
import { EditableSaid, Said } from './said.js';
import type { Card } from './use-cards.js';

interface Props {
  thread: UseFlow;
  cards: Card[];
  tools: ToolInfo[];
  /** Those of the latest run. */
  steps: TimelineStep[];
  /** Absent for a flow that takes no text. */
  onEdit?(runId: string, text: string): void;
}

export function Transcript({ thread, cards, tools, steps, onEdit }: Props): ReactNode {
  const { messages, runs = [], calls, text, data, output, status } = thread;
  const parts = messages.flatMap(({ content }) => content);
  const requested = new Set(parts.map((part) => part.toolRequest?.ref));
  const results = new Map(
    parts.flatMap((part) => (part.toolResponse ? [[part.toolResponse.ref, part]] : [])),
  );
  const editable = firstOfEachRun(messages.filter(({ metadata }) => !metadata?.origin));

  function showCall(request: NonNullable<Part['toolRequest']>): ReactNode {
    const { ref, name } = request;
    if (cards.some(({ interrupt }) => interrupt.ref === ref)) return null;
    const call = viewOf(request, {
      result: results.get(ref),
      live: calls.find(({ id }) => id === ref),
      step: steps.find((step) => step.ref === ref),
    });
    const [question, answer] = [onlyText(call.input), onlyText(call.output)];
    const onlyAsks = tools.some((tool) => tool.name === name && !tool.runnable && !tool.storedIn);
    if (!onlyAsks || call.state !== 'done' || !question || !answer) return <Call {...call} />;
    return (
      <>
        <Said by="model">{question}</Said>
        <Said by="user">{answer}</Said>
      </>
    );
  }

  function showPart(message: ThreadMessage, { text, media, toolRequest }: Part): ReactNode {
    const { role, runId, metadata } = message;
    if (toolRequest) return showCall(toolRequest);
    if (text && role === 'user' && metadata?.origin === 'server') return <Said by="server">{text}</Said>;
    if (text && onEdit && runId && role === 'user' && editable.has(message)) {
      return (
        <EditableSaid
          text={text}
          disabled={status === 'running'}
          onEdit={(edited) => onEdit(runId, edited)}
        />
      );
    }
    return (text || media) && <Said by={role}>{media ? <Media {...media} /> : text}</Said>;
  }

  const show = (these: ThreadMessage[]): ReactNode =>
    these.flatMap((message, position) =>
      message.metadata?.origin === 'tool' && message.metadata.callId ? (
        <Call key={message.id} {...viewOfOutcome(message)} />
      ) : (
        message.content.map((part, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a message's parts are only ever added to
          <Fragment key={`${message.id ?? position}/${index}`}>{showPart(message, part)}</Fragment>
        ))
      ),
    );

  const lastText = messages
    .at(-1)
    ?.content.map((part) => part.text ?? '')
    .join('');
  return (
    <>
      {thread.cursor && (
        <button type="button" className="quiet" onClick={thread.loadOlder}>
          Older messages
        </button>
      )}
      {show(messages.filter(({ runId }) => !runs.some((run) => run.runId === runId)))}
      {runs.map((run) => (
        <Fragment key={run.runId}>
          <Json label="Input" value={run.input} />
          {show(messages.filter(({ runId }) => runId === run.runId))}
          {run.runId !== thread.runId && <EarlierOutcome {...run} />}
        </Fragment>
      ))}
      {calls
        .filter(({ id }) => !requested.has(id))
        .map((call) => (
          <Call key={call.id} {...call} />
        ))}
      {text && <Said by="model">{text}</Said>}
      {data.length > 0 && <Json label="Streamed data" value={data} />}
      {status === 'done' && output !== lastText && <Json label="Output" value={output} />}
    </>
  );
}

function firstOfEachRun(messages: ThreadMessage[]): Set<ThreadMessage> {
  const byRun = new Map(messages.toReversed().map((message) => [message.runId, message]));
  return new Set(byRun.values());
}

function EarlierOutcome({ status, output, error }: NonNullable<UseFlow['runs']>[number]): ReactNode {
  return (
    <>
      <Json label="Output" value={output} />
      {status !== 'done' && (
        <p className="muted">
          <Badge state={status} /> {error?.message}
        </p>
      )}
      <hr />
    </>
  );
}
