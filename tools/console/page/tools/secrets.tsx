import { type ReactNode, useState } from 'react';
import type { ToolsClient } from 'rekindle/client';
import type { SecretInput, SecretListing } from '../../../../functions/kit/protocol/user-tools.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { Alert, Empty } from '../parts.js';

const FORM = {
  properties: {
    name: { type: 'string', title: 'Name', examples: ['API_TOKEN'] },
    origin: { type: 'string', title: 'Origin', examples: ['https://api.example.com'] },
    value: { type: 'string', title: 'Value', writeOnly: true },
  },
  required: ['name', 'origin', 'value'],
};

export function Secrets(props: {
  client: ToolsClient;
  secrets: SecretListing[];
  onChange(): void;
}): ReactNode {
  const { client, secrets, onChange } = props;
  const [adding, setAdding] = useState(false);
  const [problem, setProblem] = useState<string>();

  async function save(value: unknown): Promise<void> {
    const { name, ...secret } = value as SecretInput & { name: string };
    await client.putSecret(name.trim(), secret);
    setAdding(false);
    onChange();
  }

  function remove(name: string): void {
    if (!confirm(`Delete the secret ${name}?`)) return;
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
        <button type="button" onClick={() => setAdding(true)}>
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
              <small>{origin}</small>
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
      {adding && (
        <Dialog title="Add a secret" onClose={() => setAdding(false)}>
          <SchemaForm schema={FORM} label="Secret" action="Save" onSubmit={save} />
        </Dialog>
      )}
    </section>
  );
}
