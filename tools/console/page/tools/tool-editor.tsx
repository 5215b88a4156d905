import { type ReactNode, useState } from 'react';
import type { ToolDocument, ToolListReply, ToolsClient } from 'rekindle/client';
import type { DocumentListing, ToolKind } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { documentForm } from './document-forms.js';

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

  async function save(value: unknown): Promise<void> {
    if (!document && list.documents.some((stored) => stored.name === name.trim())) {
      throw new Error(
        `A tool called ${name.trim()} is already stored. Choose another name, or edit that one.`,
      );
    }
    await client.put(name.trim(), { kind, ...(value as object) } as ToolDocument);
    onSaved();
    onClose();
  }

  const identity = (
    <div className="fields">
      <div className="field">
        <label htmlFor="tool-name" data-required>
          Name
        </label>
        <input
          id="tool-name"
          required
          disabled={!!document}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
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
      <SchemaForm
        schema={documentForm(kind, list)}
        label="Document"
        initial={document?.tool}
        action="Save"
        before={identity}
        onSubmit={save}
      />
    </Dialog>
  );
}
