import { type ReactNode, useState } from 'react';
import type { ToolDocument, ToolListReply, ToolsClient } from 'rekindle/client';
import type { DocumentListing, ToolKind } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog } from '../dialog.js';
import { withPropertiesOf } from '../forms/fields.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Warnings } from '../parts.js';
import { documentForm } from './document-forms.js';
import { askingToReplace } from './replace.js';

interface Props {
  client: ToolsClient;
  list: ToolListReply;
  /** Absent for a new tool. */
  document: DocumentListing | undefined;
  onSaved(): void;
  onClose(): void;
}

const KIND_LABELS: Record<ToolKind, string> = {
  http: 'HTTP request',
  client: "On the user's device",
  catalog: 'From the catalog',
  mcp: 'MCP server',
  openapi: 'OpenAPI import',
};

export function ToolEditor({ client, list, document, onSaved, onClose }: Props): ReactNode {
  const kinds = document?.kind ? [document.kind] : list.kinds.filter((kind) => kind !== 'openapi');
  const [kind, setKind] = useState(kinds[0] ?? 'http');
  const [name, setName] = useState(document?.name ?? '');

  const form = documentForm(kind, list);
  // A document that is set aside shows every field that it has, as the faulty one may be none of the form's.
  const faulty = document?.fields && editable(document.fields);

  async function save(value: unknown): Promise<void> {
    const tool = { kind, ...(value as object) } as ToolDocument;
    const wanted = name.trim();
    if (!document) {
      await askingToReplace(`A tool called ${wanted}`, (overwrite) =>
        client.put(wanted, tool, { overwrite }),
      );
    } else {
      await client.put(document.name, tool);
    }
    try {
      if (document && wanted !== document.name) await client.rename(document.name, wanted);
    } finally {
      // The edit is saved even if the new name is refused.
      onSaved();
    }
    onClose();
  }

  const identity = (
    <div className="fields">
      <div className="field">
        <label htmlFor="tool-name" data-required>
          Name
        </label>
        <input id="tool-name" required value={name} onChange={({ target }) => setName(target.value)} />
      </div>
      <div className="field">
        <label htmlFor="tool-kind">Kind</label>
        <select id="tool-kind" value={kind} onChange={({ target }) => setKind(target.value as ToolKind)}>
          {kinds.map((choice) => (
            <option key={choice} value={choice}>
              {KIND_LABELS[choice]}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
  return (
    <Dialog title={document ? `Edit ${document.name}` : 'New tool'} onClose={onClose}>
      {document?.problem && <Warnings of={[{ message: `Set aside: ${document.problem}` }]} />}
      <SchemaForm
        schema={faulty ? withPropertiesOf(form, faulty) : form}
        variant={kind}
        label="Document"
        initial={document?.tool ?? faulty}
        action="Save"
        before={identity}
        onSubmit={save}
      />
    </Dialog>
  );
}

/** Stored fields as the form takes them: the kind has its own control, and schemas are stored as JSON text. */
function editable({ kind: _kind, ...fields }: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(fields).map(([name, value]) => {
    try {
      return [name, typeof value === 'string' && value.startsWith('{') ? JSON.parse(value) : value];
    } catch {
      return [name, value];
    }
  });
  return Object.fromEntries(entries);
}
