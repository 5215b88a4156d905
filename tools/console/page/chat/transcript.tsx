import { Fragment, type ReactNode } from 'react';
import type { Message, Part } from 'rekindle/client';
import type { UseFlow } from 'rekindle/react';
import type { ToolInfo } from '../../api.js';
import { Badge, Json, Media, onlyText, Result } from '../parts.js';
import type { Card } from './use-cards.js';

interface CallProps {
  name: string;
  state: string;
  input: unknown;
  output: unknown;
  content?: Part[];
}

interface Props {
  thread: UseFlow;
  cards: Card[];
  tools: ToolInfo[];
}

export function Transcript({ thread, cards, tools }: Props): ReactNode {
  const { messages, calls, text, data, output, status } = thread;
  const parts = messages.flatMap(({ role, content }) => content.map((part) => ({ role, part })));
  const stored = new Set(parts.map(({ part }) => part.toolRequest?.ref));
  const lastText = messages
    .at(-1)
    ?.content.map((part) => part.text ?? '')
    .join('');

  function show(role: Message['role'], part: Part, index: number): ReactNode {
    if (part.text) return <Said key={index} by={role} text={part.text} />;
    if (part.media)
      return (
        <p key={index} className="said" data-by={role}>
          <Media {...part.media} />
        </p>
      );
    if (!part.toolRequest) return null;

    const { ref, name, input } = part.toolRequest;
    if (cards.some(({ interrupt }) => interrupt.ref === ref)) return null;
    const result = parts.slice(index).find((later) => later.part.toolResponse?.ref === ref)?.part;
    const live = calls.find(({ id }) => id === ref);
    const state = result ? stateOf(result) : (live?.state ?? 'pending');
    const ran = result?.metadata?.editedInput ?? live?.input ?? input;
    const [question, answer] = [onlyText(input), onlyText(result?.toolResponse?.output)];
    const onlyAsks = tools.some((tool) => tool.name === name && !tool.runnable && !tool.storedIn);
    if (onlyAsks && state === 'done' && question && answer) {
      return (
        <Fragment key={index}>
          <Said by="model" text={question} />
          <Said by="user" text={answer} />
        </Fragment>
      );
    }
    return (
      <Call
        key={index}
        name={name}
        state={state}
        input={ran}
        output={(result?.toolResponse ?? live)?.output}
        content={result?.toolResponse?.content}
      />
    );
  }

  return (
    <>
      {thread.cursor && (
        <button type="button" className="quiet" onClick={thread.loadOlder}>
          Older messages
        </button>
      )}
      {parts.map(({ role, part }, index) => show(role, part, index))}
      {calls
        .filter(({ id }) => !stored.has(id))
        .map(({ id, name, state, input, output }) => (
          <Call key={id} name={name} state={state} input={input} output={output} />
        ))}
      {text && <Said by="model" text={text} />}
      {data.length > 0 && <Json label="Streamed data" value={data} />}
      {status === 'done' && output !== lastText && <Json label="Output" value={output} />}
    </>
  );
}

function stateOf({ metadata, toolResponse }: Part): string {
  if (!metadata?.isError) return 'done';
  return /^This call was (denied|not run)/.exec(Object(toolResponse?.output).error)?.[1] ?? 'failed';
}

function Said({ by, text }: { by: Message['role']; text: string }): ReactNode {
  return (
    <p className="said" data-by={by} dir="auto">
      {text}
    </p>
  );
}

function Call({ name, state, input, output, content }: CallProps): ReactNode {
  return (
    <details className="call">
      <summary>
        <code>{name}</code>
        <small>{JSON.stringify(input)?.slice(0, 200)}</small>
        <Badge state={state} />
      </summary>
      <Json label="Input" value={input} />
      <Result label="Result" output={output} content={content} />
    </details>
  );
}
