import { type ReactNode, useEffect, useState } from 'react';
import type { ToolsClient } from 'rekindle/client';
import type { DocumentListing, ImportReply } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Json, Warnings } from '../parts.js';
import { useLoaded } from '../use-loaded.js';
import { OperationPicker } from './operation-picker.js';
import { askingToReplace } from './replace.js';

interface Props {
  client: ToolsClient;
  /** The set to import again. */
  stored?: DocumentListing;
  onSaved(): void;
  onClose(): void;
}

const NAME = { type: 'string', title: 'Name' };
const BASE_URL = { type: 'string', title: 'Base URL', description: "Replaces the document's servers." };
const TYPING_PAUSE_MS = 400;

export function ImportDialog({ client, stored, onSaved, onClose }: Props): ReactNode {
  const [document, setDocument] = useState('');
  const [picked, setPicked] = useState<Set<string>>();
  const [imported, setImported] = useState<ImportReply>();
  const storedUrl = stored?.tool?.kind === 'openapi' ? stored.tool.baseUrl : undefined;

  const [settled, setSettled] = useState('');
  useEffect(() => {
    const timer = setTimeout(setSettled, TYPING_PAUSE_MS, document);
    return () => clearTimeout(timer);
  }, [document]);
  const preview = useLoaded(
    async () =>
      settled.trim() ? client.previewOpenApi({ document: settled, name: stored?.name }) : undefined,
    [settled],
  );
  const operations = (!preview.error && preview.value?.operations) || [];
  const isChosen = ({ name, imported }: (typeof operations)[number]): boolean =>
    picked ? picked.has(name) : !stored || imported;
  const chosen = new Set(operations.filter(isChosen).map(({ name }) => name));

  async function submit(value: unknown): Promise<void> {
    const { name = '', baseUrl } = value as { name?: string; baseUrl?: string };
    if (picked && chosen.size === 0) throw new Error('Choose at least one operation.');
    const source = {
      document,
      operations: picked && [...chosen],
      baseUrl: baseUrl === storedUrl ? undefined : baseUrl,
    };
    const importing = stored
      ? client.importOpenApi(stored.name, { ...source, again: true })
      : askingToReplace(`A tool called ${name.trim()}`, (overwrite) =>
          client.importOpenApi(name.trim(), { ...source, overwrite }),
        );
    setImported(await importing);
    onSaved();
  }

  const source = (
    <>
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
        {preview.error && <small>{preview.error.message}</small>}
      </div>
      {operations.length > 0 && (
        <OperationPicker operations={operations} chosen={chosen} onChange={setPicked} />
      )}
    </>
  );
  const baseUrl = { ...BASE_URL, examples: [storedUrl ?? preview.value?.baseUrl] };
  return (
    <Dialog title={stored ? `Import ${stored.name} again` : 'Import OpenAPI'} onClose={onClose}>
      {imported ? (
        <Imported {...imported} />
      ) : (
        <SchemaForm
          schema={{ properties: { ...(!stored && { name: NAME }), baseUrl }, required: ['name'] }}
          label="Options"
          initial={{ baseUrl: storedUrl }}
          action="Import"
          before={source}
          onSubmit={submit}
        />
      )}
    </Dialog>
  );
}

function Imported({ tools, skipped, warnings }: ImportReply): ReactNode {
  return (
    <>
      <Lines label="Imported" lines={tools} />
      <Lines label="Skipped" lines={skipped.map(({ name, reason }) => `${name}: ${reason}`)} />
      <Warnings of={warnings} />
      <form method="dialog">
        <button type="submit" className="primary">
          Done
        </button>
      </form>
    </>
  );
}

function Lines({ label, lines }: { label: string; lines: string[] }): ReactNode {
  return lines.length > 0 && <Json label={`${label} · ${lines.length}`} value={lines.join('\n')} />;
}
