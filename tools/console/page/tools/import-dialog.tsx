import { type ReactNode, useState } from 'react';
import type { ToolsClient } from 'rekindle/client';
import type { ImportReply, OpenApiImport } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Json } from '../parts.js';

const FORM = {
  properties: {
    name: { type: 'string', title: 'Name' },
    baseUrl: { type: 'string', title: 'Base URL', description: "Replaces the document's servers." },
    operations: { title: 'Only these operations', examples: [['listPets', 'GET /pets/{id}']] },
  },
  required: ['name'],
};

export function ImportDialog(props: { client: ToolsClient; onSaved(): void; onClose(): void }): ReactNode {
  const [document, setDocument] = useState('');
  const [imported, setImported] = useState<ImportReply>();

  async function submit(value: unknown): Promise<void> {
    const { name, ...options } = value as OpenApiImport & { name: string };
    setImported(await props.client.importOpenApi(name.trim(), { ...options, document }));
    props.onSaved();
  }

  const source = (
    <div className="field">
      <label htmlFor="openapi" data-required>
        Document
      </label>
      <textarea
        id="openapi"
        className="code"
        required
        spellCheck={false}
        placeholder="Paste JSON or YAML, or choose a file"
        value={document}
        onChange={({ target }) => setDocument(target.value)}
      />
      <input
        type="file"
        aria-label="File"
        accept=".json,.yaml,.yml"
        onChange={({ target }) => target.files?.[0]?.text().then(setDocument)}
      />
    </div>
  );
  return (
    <Dialog title="Import OpenAPI" onClose={props.onClose}>
      {imported ? (
        <>
          <Lines label="Imported" lines={imported.tools} />
          <Lines label="Skipped" lines={imported.skipped.map(({ name, reason }) => `${name}: ${reason}`)} />
          <Lines
            label="Secrets to add"
            lines={imported.secrets.map(({ name, origin }) => `${name} for ${origin}`)}
          />
          <form method="dialog">
            <button type="submit" className="primary">
              Done
            </button>
          </form>
        </>
      ) : (
        <SchemaForm schema={FORM} label="Options" action="Import" before={source} onSubmit={submit} />
      )}
    </Dialog>
  );
}

function Lines({ label, lines }: { label: string; lines: string[] }): ReactNode {
  return lines.length > 0 && <Json label={`${label} · ${lines.length}`} value={lines.join('\n')} />;
}
