import { type ReactNode, useId, useState } from 'react';
import type { ToolInfo } from '../../api.js';
import { withPropertiesOf } from '../forms/fields.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Alert, Badge, dateTime, Json, onlyText } from '../parts.js';
import { ServerQuestion, serverQuestion } from './server-question.js';
import type { Card, Given } from './use-cards.js';

interface Props {
  card: Card;
  tool: ToolInfo | undefined;
}

export const TITLES = {
  approval: 'Needs approval',
  input: 'Needs an answer',
  uncertain: 'Outcome unknown',
  connect: 'Needs a connection',
};

export function InterruptCard({ card, tool }: Props): ReactNode {
  const { kind, tool: name, approver, metadata, expiresAt } = card.interrupt;
  const { method, url } = Object(metadata);
  const answered = card.given && verdictOf(card.given);
  return (
    <section className="interrupt" data-state={answered} aria-label={`${answered ?? TITLES[kind]}: ${name}`}>
      <header>
        {answered ? <Badge state={answered} /> : <h2>{TITLES[kind]}</h2>}
        <code>{name}</code>
        <small>Until {dateTime(expiresAt)}</small>
      </header>
      {typeof method === 'string' && typeof url === 'string' ? (
        <p className="request">
          <b>{method}</b> {url}
        </p>
      ) : serverQuestion(card.interrupt) ? null : (
        <Json label="Details" value={metadata === true ? undefined : metadata} />
      )}
      {approver === 'server' && (
        <p className="muted">The user cannot answer this. Here you answer as your backend would.</p>
      )}
      <Answers card={card} tool={tool} />
    </section>
  );
}

function verdictOf({ approve }: Given): string {
  return approve === undefined ? 'answered' : approve ? 'approved' : 'denied';
}

function Answers({ card, tool }: Props): ReactNode {
  const { kind, input, answerSchema, problem } = card.interrupt;
  const question = serverQuestion(card.interrupt);
  const readOnly = card.given !== undefined;
  const refusal = card.refusal ?? problem;
  const give = (given: Given): unknown => readOnly || card.give(given);
  const denialId = useId();
  const [reason, setReason] = useState('');

  function approve(edited: unknown): unknown {
    // The server would read no arguments as no edit, and run the old ones.
    if ((edited ?? null) === null && (input ?? null) !== null) throw new Error('Arguments cannot be empty.');
    return give({ approve: true, input: edited });
  }

  const approveButton = (
    <button type="button" aria-disabled={readOnly} onClick={() => give({ approve: true })}>
      {question ? 'Done' : 'Run again'}
    </button>
  );
  // These belong to a form of their own, so that Enter in the reason denies and never approves.
  const deny = (
    <>
      <button type="submit" form={denialId} aria-disabled={readOnly}>
        {kind === 'uncertain' ? 'Leave it' : 'Deny'}
      </button>
      <input
        form={denialId}
        className="why"
        aria-label="Why not"
        placeholder="Why not? (optional)"
        readOnly={readOnly}
        value={reason}
        onChange={({ target }) => setReason(target.value)}
      />
    </>
  );
  const approveOrDeny = (
    <>
      <Alert message={refusal} />
      <div className="actions">
        {approveButton}
        {deny}
      </div>
    </>
  );
  return (
    <>
      <form
        id={denialId}
        hidden
        onSubmit={(event) => {
          event.preventDefault();
          give({ approve: false, reason: reason.trim() || undefined });
        }}
      />
      {kind === 'approval' ? (
        <SchemaForm
          {...{ readOnly, refusal }}
          schema={withPropertiesOf(tool?.inputSchema, input)}
          label="Arguments"
          initial={input}
          action="Approve"
          onSubmit={approve}
        >
          {deny}
        </SchemaForm>
      ) : question?.url ? (
        <>
          <ServerQuestion {...question} />
          {approveOrDeny}
        </>
      ) : kind === 'input' ? (
        <SchemaForm
          {...{ readOnly, refusal }}
          before={question ? <ServerQuestion {...question} /> : <Question input={input} />}
          schema={answerSchema}
          label="Result"
          action="Answer"
          onSubmit={(output) => give({ output: output ?? null })}
        >
          {!question && tool?.runnable !== false && approveButton}
          {deny}
        </SchemaForm>
      ) : (
        <>
          <Json label="Arguments" value={input} />
          <p className="muted">
            This call was cut off, and may have taken effect. Check before you run it again.
          </p>
          {approveOrDeny}
        </>
      )}
    </>
  );
}

function Question({ input }: { input: unknown }): ReactNode {
  const text = onlyText(input);
  if (text !== undefined) return <p className="said">{text}</p>;
  return JSON.stringify(input) !== '{}' && <Json label="Arguments" value={input} />;
}
