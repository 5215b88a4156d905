import { type ReactNode, useState } from 'react';
import { connectInPopup, type ToolsClient, toolsClient } from 'rekindle/client';
import type { FunctionInfo } from '../../api.js';
import { Alert, Badge, dateTime } from '../parts.js';
import type { Caller } from '../shell/sign-in.js';
import { useLoaded } from '../use-loaded.js';
import { TITLES } from './interrupt-card.js';
import type { Card } from './use-cards.js';

interface Props {
  card: Card;
  caller: Caller;
  /** The app's `onCallUserTools` functions. */
  stores: FunctionInfo[];
}

export function ConnectCard({ card, caller, stores }: Props): ReactNode {
  const { tool, metadata, expiresAt } = card.interrupt;
  const { connection } = metadata as { connection: string };
  const client = useLoaded(() => clientWith(connection, caller, stores), [connection]);
  const [problem, setProblem] = useState<string>();
  const answered = card.given && (card.given.approve ? 'connected' : 'denied');

  function connect(): void {
    if (answered || !client.value) return;
    setProblem(undefined);
    connectInPopup(client.value, connection).then(
      () => card.give({ approve: true }),
      (error: Error) => setProblem(error.message),
    );
  }
  const answer = (approve: boolean) => (): unknown => answered ?? card.give({ approve });

  return (
    <section
      className="interrupt"
      data-state={answered}
      aria-label={`${answered ?? TITLES.connect}: ${tool}`}
    >
      <header>
        {answered ? <Badge state={answered} /> : <h2>{TITLES.connect}</h2>}
        <code>{tool}</code>
        <small>Until {dateTime(expiresAt)}</small>
      </header>
      <p>
        Sign in to <b>{connection}</b>, and the call goes on.
      </p>
      <Alert message={problem ?? card.refusal ?? client.error?.message} />
      <div className="actions">
        <button
          type="button"
          className="primary"
          aria-disabled={Boolean(answered) || !client.value}
          onClick={connect}
        >
          Connect
        </button>
        <button type="button" aria-disabled={Boolean(answered)} onClick={answer(true)}>
          Already connected
        </button>
        <button type="button" aria-disabled={Boolean(answered)} onClick={answer(false)}>
          Deny
        </button>
      </div>
    </section>
  );
}

/** Found before the click, as a pop-up may open only straight from one. */
async function clientWith(connection: string, caller: Caller, stores: FunctionInfo[]): Promise<ToolsClient> {
  for (const store of stores) {
    const client = toolsClient(caller.functionsFor(store), store.name);
    if ((await client.list()).connections?.some(({ name }) => name === connection)) return client;
  }
  throw new Error(`No onCallUserTools function offers the connection "${connection}".`);
}
