import { type ReactNode, useState } from 'react';
import type { ToolsClient } from 'rekindle/client';
import type { SecretInput, ToolListReply } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog, useDialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Alert, Empty } from '../parts.js';
import { askingToReplace } from './replace.js';

const FORM = {
  properties: {
    name: { type: 'string', title: 'Name', examples: ['API_TOKEN'] },
    origin: { type: 'string', title: 'Origin', examples: ['https://api.example.com'] },
    value: {
      type: 'string',
      title: 'Value',
      writeOnly: true,
      description: 'A token, or an OAuth grant as JSON.',
    },
  },
  required: ['name', 'origin', 'value'],
};

export function Secrets(props: { client: ToolsClient; list: ToolListReply; onChange(): void }): ReactNode {
  const { client, list, onChange } = props;
  const { secrets, documents } = list;
  const adding = useDialog<true>();
  const [problem, setProblem] = useState<string>();

  async function save(value: unknown): Promise<void> {
    const { name, ...secret } = value as SecretInput & { name: string };
    await askingToReplace(`A secret called ${name.trim()}`, (overwrite) =>
      client.putSecret(name.trim(), { ...secret, overwrite }),
    );
    adding.close();
    onChange();
  }

  function usersOf(secret: string): string {
    const users = documents.filter((document) => document.secrets?.some(({ name }) => name === secret));
    return users.map(({ name }) => name).join(', ');
  }

  function remove(name: string): void {
    const users = usersOf(name);
    if (!confirm(`Delete the secret ${name}?${users && ` It is used by ${users}.`}`)) return;
    setProblem(undefined);
    client.deleteSecret(name).then(onChange, (error: Error) => setProblem(error.message));
  }

  return (
    <section aria-label="Secrets">
      <header>
        <div>
          <h2>Secrets</h2>
          <small>Each is sent to one origin only, and can never be read back.</small>
        </div>
        <button type="button" onClick={() => adding.open(true)}>
          Add secret
        </button>
      </header>
      <Alert message={problem} />
      {secrets.length === 0 && (
        <Empty title="No secrets">A stored tool's authentication names a secret kept here.</Empty>
      )}
      <ul className="cards">
        {secrets.map(({ name, origin }) => (
          <li key={name} className="tool-row">
            <div>
              <p>
                <code>{name}</code>
              </p>
              <small>{[origin, usersOf(name)].filter(Boolean).join(' · used by ')}</small>
            </div>
            <button
              type="button"
              className="quiet"
              aria-label={`Delete ${name}`}
              onClick={() => remove(name)}
            >
              Delete
            </button>
          </li>
        ))}
      </ul>
      {adding.current && (
        <Dialog title="Add a secret" onClose={adding.close}>
          <SchemaForm schema={FORM} label="Secret" action="Save" onSubmit={save} />
        </Dialog>
      )}
    </section>
  );
}
