import type { ReactNode } from 'react';
import type { Part } from 'rekindle/client';
import { isRecord } from '../../../functions/kit/common/json.js';
import type { Loaded } from './use-loaded.js';

const STATE_LABELS: Record<string, string> = { interrupted: 'waiting' };
const MAX_SHOWN_CHARACTERS = 100_000;

export function Badge({ state }: { state: string }): ReactNode {
  return (
    <span className="badge" data-state={state}>
      {STATE_LABELS[state] ?? state}
    </span>
  );
}

export function Json({ label, value }: { label: string; value: unknown }): ReactNode {
  if (value === undefined) return null;
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  const hidden = text.length - MAX_SHOWN_CHARACTERS;
  return (
    <figure className="json">
      <figcaption>{label}</figcaption>
      <pre>
        {text.slice(0, MAX_SHOWN_CHARACTERS)}
        {hidden > 0 && `\n… and ${hidden.toLocaleString()} more characters`}
      </pre>
    </figure>
  );
}

export function Alert({ message, retry }: { message?: string; retry?: () => unknown }): ReactNode {
  if (!message) return null;
  return (
    <div className="alert" role="alert">
      <p>{message}</p>
      {retry && (
        <button type="button" onClick={() => retry()}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Warnings({ of = [] }: { of?: { message: string }[] }): ReactNode {
  return of.length > 0 && <p className="alert warning">{of.map(({ message }) => message).join('\n')}</p>;
}

/** Only a picture that came with its bytes is drawn: the page fetches nothing that a model or a tool names. */
export function Media({ url, contentType }: NonNullable<Part['media']>): ReactNode {
  if (/^data:image\/(png|jpeg|webp|gif);/.test(url))
    return <img className="media" src={url} alt="An attachment" />;
  return <span className="muted">[{contentType ?? 'media'}]</span>;
}

/** A tool's output, and the text and media beside it. */
export function Result(props: { label: string; output: unknown; content?: Part[] }): ReactNode {
  return (
    <>
      <Json label={props.label} value={props.output} />
      {props.content?.map(({ text, media }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a result's parts never change
        <div key={index} className="json">
          {media ? <Media {...media} /> : <pre>{text}</pre>}
        </div>
      ))}
    </>
  );
}

/** What to show in place of a value that has not loaded. */
export function Pending({ of }: { of: Loaded<unknown> }): ReactNode {
  if (of.error) return <Alert message={of.error.message} retry={of.reload} />;
  return of.value === undefined ? <Working label="Loading" /> : null;
}

export function Working({ label }: { label: string }): ReactNode {
  return (
    <p className="working" role="status">
      {label}…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function dateTime(time: string | number): string {
  return new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

/** The text of a value that holds nothing else, such as `{question: 'Which one?'}`. */
export function onlyText(value: unknown): string | undefined {
  const [first, ...rest] = isRecord(value) ? Object.values(value) : [value];
  return typeof first === 'string' && rest.length === 0 ? first : undefined;
}
