import { type ReactNode, useState } from 'react';
import { toolsClient } from 'rekindle/client';
import type { DocumentListing } from '../../../../functions/kit/protocol/user-tools.js';
import type { FunctionInfo, ToolInfo } from '../../api.js';
import { useDialog } from '../dialog.js';
import { Alert, Empty, Pending, Warnings } from '../parts.js';
import type { Caller } from '../shell/sign-in.js';
import { useLoaded } from '../use-loaded.js';
import { Connections } from './connections.js';
import { ImportDialog } from './import-dialog.js';
import { Secrets } from './secrets.js';
import { ToolEditor } from './tool-editor.js';
import { ToolRow } from './tool-row.js';

interface Props {
  caller: Caller;
  store: FunctionInfo;
  tools: ToolInfo[];
  onRun(tool: ToolInfo): void;
  onChange(): void;
}

export function StoredTools({ caller, store, tools, onRun, onChange }: Props): ReactNode {
  const client = toolsClient(caller.functionsFor(store), store.name);
  const list = useLoaded(client.list, []);
  const editor = useDialog<{ document?: DocumentListing }>();
  const importer = useDialog<{ stored?: DocumentListing }>();
  const [problem, setProblem] = useState<string>();
  const { documents = [], kinds = [] } = list.value ?? {};

  function changed(): void {
    setProblem(undefined);
    list.reload();
    onChange();
  }
  const remove = (name: string): unknown =>
    confirm(`Delete ${name}?`) &&
    client.delete(name).then(changed, (error: Error) => setProblem(error.message));

  return (
    <>
      <section aria-label="Stored tools">
        <header>
          <div>
            <h2>Stored tools</h2>
            <small>
              Kept for <code>{caller.user.uid}</code> alone, through <code>{store.name}</code>.
            </small>
          </div>
          <div className="actions">
            <button type="button" disabled={!kinds.includes('openapi')} onClick={() => importer.open({})}>
              Import OpenAPI
            </button>
            <button type="button" className="primary" disabled={!list.value} onClick={() => editor.open({})}>
              New tool
            </button>
          </div>
        </header>
        <Pending of={list} />
        <Alert message={problem} />
        {list.value && documents.length === 0 && (
          <Empty title="No stored tools">
            Add one, and the model can call it in this user's next message.
          </Empty>
        )}
        <ul className="cards">
          {documents.map((document) => (
            <Document key={document.name} document={document} tools={tools} onRun={onRun}>
              <button
                type="button"
                className="quiet"
                aria-label={`Delete ${document.name}`}
                onClick={() => remove(document.name)}
              >
                Delete
              </button>
              {document.tool?.kind === 'openapi' && (
                <button
                  type="button"
                  aria-label={`Import ${document.name} again`}
                  onClick={() => importer.open({ stored: document })}
                >
                  Import again
                </button>
              )}
              <button
                type="button"
                aria-label={`Edit ${document.name}`}
                onClick={() => editor.open({ document })}
              >
                Edit
              </button>
            </Document>
          ))}
        </ul>
      </section>
      {list.value && (
        <Connections client={client} connections={list.value.connections ?? []} onChange={changed} />
      )}
      {list.value && <Secrets client={client} list={list.value} onChange={changed} />}
      {importer.current && (
        <ImportDialog
          client={client}
          stored={importer.current.stored}
          onSaved={changed}
          onClose={importer.close}
        />
      )}
      {editor.current && list.value && (
        <ToolEditor
          client={client}
          list={list.value}
          document={editor.current.document}
          onSaved={changed}
          onClose={editor.close}
        />
      )}
    </>
  );
}

function Document(
  props: Pick<Props, 'tools' | 'onRun'> & { document: DocumentListing; children: ReactNode },
): ReactNode {
  const { name, kind, enabled, problem, warnings, skipped, tool } = props.document;
  const own = props.tools.filter((loaded) => props.document.tools.includes(loaded.name));
  const isSet = kind === 'openapi' || kind === 'mcp';
  return (
    <li>
      <ToolRow
        name={name}
        tool={isSet ? undefined : own[0]}
        description={tool?.description}
        badges={[kind ?? 'unreadable', ...(enabled ? [] : ['off'])]}
        onRun={props.onRun}
      >
        {props.children}
      </ToolRow>
      <Alert message={problem && `Set aside: ${problem}`} />
      <Warnings of={warnings} />
      {isSet && (
        <details>
          <summary>
            Tools in this set: {own.length}
            {skipped.length > 0 && `, and ${skipped.length} skipped`}
          </summary>
          {own.map((member) => (
            <ToolRow key={member.id} name={member.name} tool={member} onRun={props.onRun} />
          ))}
          {skipped.map((item) => (
            <ToolRow
              key={item.name}
              name={item.name}
              description={item.reason}
              badges={['skipped']}
              onRun={props.onRun}
            />
          ))}
        </details>
      )}
    </li>
  );
}
