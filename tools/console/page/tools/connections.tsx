import { type ReactNode, useState } from 'react';
import { type ConnectionListing, connectInPopup, type ToolsClient } from 'rekindle/client';
import { Alert, Badge, Empty } from '../parts.js';

interface Props {
  client: ToolsClient;
  connections: ConnectionListing[];
  onChange(): void;
}

export function Connections({ client, connections, onChange }: Props): ReactNode {
  const [problem, setProblem] = useState<string>();

  function follow(change: Promise<unknown>): void {
    setProblem(undefined);
    change.then(onChange, (error: Error) => setProblem(error.message));
  }

  return (
    <section aria-label="Connections">
      <header>
        <div>
          <h2>Connections</h2>
          <small>Accounts that this user signs in to, so that tools can act for them.</small>
        </div>
      </header>
      <Alert message={problem} />
      {connections.length === 0 && (
        <Empty title="Nothing to connect">
          The app's providers show here, and each MCP server whose authentication is{' '}
          <code>{'{"type": "connection"}'}</code>.
        </Empty>
      )}
      <ul className="cards">
        {connections.map(({ name, status, scopes }) => (
          <li key={name} className="tool-row">
            <div>
              <p>
                <code>{name}</code> <Badge state={status === 'none' ? 'not connected' : status} />
              </p>
              <small>{scopes.join(', ')}</small>
            </div>
            {status !== 'none' && (
              <button
                type="button"
                className="quiet"
                aria-label={`Disconnect ${name}`}
                onClick={() => follow(client.disconnect(name))}
              >
                Disconnect
              </button>
            )}
            <button
              type="button"
              aria-label={`Connect ${name}`}
              onClick={() => follow(connectInPopup(client, name))}
            >
              {status === 'none' ? 'Connect' : 'Connect again'}
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}
