import type { ReactNode } from 'react';
import { useThreads } from 'rekindle/react';
import type { FlowInfo } from '../../api.js';
import { Dialog, useDialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Alert, Badge, Working } from '../parts.js';
import { go, linkTo, useRoute } from './route.js';
import type { Caller } from './sign-in.js';

const TITLE_FORM = { properties: { title: { type: 'string', title: 'Title' } }, required: ['title'] };

export function ThreadList(props: { caller: Caller; flow: FlowInfo; onOpen(): void }): ReactNode {
  const { caller, flow, onOpen } = props;
  const { thread: openThread } = useRoute();
  const list = useThreads(caller.functionsFor(flow), flow.name, { live: flow.live });
  const renaming = useDialog<{ threadId: string; title: string }>();

  function remove(threadId: string, title: string): void {
    if (!confirm(`Delete the thread “${title}”?`)) return;
    if (threadId === openThread) go({ thread: undefined });
    void list.delete(threadId);
  }

  async function rename(value: unknown): Promise<void> {
    await list.rename(renaming.current?.threadId as string, (value as { title: string }).title);
    renaming.close();
  }

  return (
    <>
      <a className="button" href={linkTo({ view: undefined, thread: undefined })} onClick={onOpen}>
        New thread
      </a>
      {list.loading && <Working label="Loading" />}
      <Alert message={list.error?.message} retry={list.refresh} />
      {!list.loading && !list.error && list.threads.length === 0 && (
        <small>This user has no threads with {flow.name}.</small>
      )}
      <ul aria-label="Threads">
        {list.threads.map(({ threadId, title, status }) => (
          <li key={threadId}>
            <a
              href={linkTo({ view: undefined, thread: threadId })}
              aria-current={threadId === openThread || undefined}
              onClick={onOpen}
            >
              <span>{title || 'Untitled'}</span>
              {status !== 'done' && <Badge state={status} />}
            </a>
            <button
              type="button"
              className="quiet"
              aria-label={`Rename ${title}`}
              onClick={() => renaming.open({ threadId, title })}
            >
              ✎
            </button>
            <button
              type="button"
              className="quiet"
              aria-label={`Delete ${title}`}
              onClick={() => remove(threadId, title)}
            >
              ✕
            </button>
          </li>
        ))}
      </ul>
      {renaming.current && (
        <Dialog title="Rename the thread" onClose={renaming.close}>
          <SchemaForm
            schema={TITLE_FORM}
            label="Thread"
            initial={{ title: renaming.current.title }}
            action="Save"
            onSubmit={rename}
          />
        </Dialog>
      )}
      {list.cursor && (
        <button type="button" className="quiet" onClick={list.loadOlder}>
          Older threads
        </button>
      )}
    </>
  );
}
