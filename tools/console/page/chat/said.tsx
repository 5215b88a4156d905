import { type ReactNode, type SubmitEvent, useState } from 'react';
import { submitOnEnter } from '../forms/field-input.js';

export function Said({ by, children }: { by: string; children: ReactNode }): ReactNode {
  return (
    <p className="said" data-by={by} dir="auto">
      {children}
    </p>
  );
}

/** A message of the user's, which they can change and send again. */
export function EditableSaid(props: {
  text: string;
  disabled: boolean;
  onEdit(text: string): void;
}): ReactNode {
  const [draft, setDraft] = useState<string>();

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (props.disabled || !draft?.trim()) return;
    props.onEdit(draft);
    setDraft(undefined);
  }

  if (draft === undefined) {
    return (
      <div className="editable">
        <button
          type="button"
          className="quiet"
          disabled={props.disabled}
          onClick={() => setDraft(props.text)}
        >
          Edit
        </button>
        <Said by="user">{props.text}</Said>
      </div>
    );
  }
  return (
    <form className="field" onSubmit={submit}>
      <textarea
        aria-label="Edited message"
        // biome-ignore lint/a11y/noAutofocus: it takes the place of the button that had the focus
        autoFocus
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={submitOnEnter}
      />
      <div className="actions">
        <button type="submit" className="primary" disabled={props.disabled}>
          Send again
        </button>
        <button type="button" onClick={() => setDraft(undefined)}>
          Keep it
        </button>
        <small className="end">Later messages go. Calls that ran stay done.</small>
      </div>
    </form>
  );
}
