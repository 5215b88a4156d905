import { type ReactNode, useState } from 'react';
import type { FunctionInfo, ToolInfo } from '../../api.js';
import { Empty, Pending } from '../parts.js';
import type { Caller } from '../shell/sign-in.js';
import type { Loaded } from '../use-loaded.js';
import { RunDialog } from './run-dialog.js';
import { StoredTools } from './stored-tools.js';
import { ToolRow } from './tool-row.js';

interface Props {
  caller: Caller;
  stores: FunctionInfo[];
  tools: Loaded<ToolInfo[]>;
  menu: ReactNode;
}

export function ToolsPage({ caller, stores, tools, menu }: Props): ReactNode {
  const [running, setRunning] = useState<ToolInfo>();
  const from = (store: string | undefined): ToolInfo[] =>
    tools.value?.filter(({ storedIn }) => storedIn === store) ?? [];

  return (
    <main className="tools">
      <header className="bar">
        {menu}
        <h1>Tools</h1>
      </header>
      <div className="sections">
        {stores.map((store) => (
          <StoredTools
            key={store.name}
            caller={caller}
            store={store}
            tools={from(store.name)}
            onRun={setRunning}
            onChange={tools.reload}
          />
        ))}
        <section aria-label="The app's tools">
          <header>
            <div>
              <h2>The app's tools</h2>
              <small>Defined in code, and the same for every user.</small>
            </div>
          </header>
          <Pending of={tools} />
          {tools.value && from(undefined).length === 0 && (
            <Empty title="None yet">
              Tools made with <code>ai.defineTool</code> show here.
            </Empty>
          )}
          <ul className="cards">
            {from(undefined).map((tool) => (
              <li key={tool.id}>
                <ToolRow name={tool.name} tool={tool} onRun={setRunning} />
              </li>
            ))}
          </ul>
        </section>
        {stores.length === 0 && (
          <Empty title="Users cannot store tools">
            Export <code>onCallUserTools(userTools)</code> to edit each user's tools and secrets here.
          </Empty>
        )}
      </div>
      {running && <RunDialog tool={running} user={caller.user} onClose={() => setRunning(undefined)} />}
    </main>
  );
}
