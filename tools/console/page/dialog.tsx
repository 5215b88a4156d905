import { type ReactNode, type SyntheticEvent, useEffect, useId, useRef, useState } from 'react';

export function Dialog(props: { title: string; onClose(): void; children: ReactNode }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [opener] = useState(document.activeElement as HTMLElement | null);
  const [wasKeptOpen, setWasKeptOpen] = useState(false);
  useEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>('input:enabled, textarea, select')?.focus();
    // The browser gives the focus back when a dialog is closed, but not when it is removed.
    return () => opener?.focus();
  }, [opener]);

  function keepTyping(event: SyntheticEvent): void {
    if (!dialog.current?.querySelector('[data-unsaved="true"]')) return;
    event.preventDefault();
    setWasKeptOpen(true);
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={props.onClose}
      onCancel={(event) => event.target === dialog.current && keepTyping(event)}
      // A browser lets `cancel` be refused only once in a row.
      onKeyDown={(event) => event.key === 'Escape' && keepTyping(event)}
    >
      <header>
        <h2 id={titleId}>{props.title}</h2>
        {wasKeptOpen && (
          <small className="end" role="status">
            Not saved. To discard it, press
          </small>
        )}
        <button type="button" className="quiet" aria-label="Close" onClick={() => dialog.current?.close()}>
          ✕
        </button>
      </header>
      {props.children}
    </dialog>
  );
}

/**
 * Which dialog is open. `close` belongs to the opening that it was read in, so a slow save that ends
 * later cannot close the next dialog.
 */
export function useDialog<T>(): { current?: T; open(what: T): void; close(): void } {
  const [opening, setOpening] = useState<{ what: T }>();
  return {
    current: opening?.what,
    open: (what) => setOpening({ what }),
    close: () => setOpening((latest) => (latest === opening ? undefined : latest)),
  };
}
