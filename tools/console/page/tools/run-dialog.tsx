import { type ReactNode, useState } from 'react';
import type { TestUser, ToolInfo, ToolRun } from '../../api.js';
import { Dialog } from '../dialog.js';
import { SchemaForm } from '../forms/schema-form.js';
import { ask } from '../local-api.js';
import { Alert, duration, Json } from '../parts.js';

export function RunDialog({
  tool,
  user,
  onClose,
}: {
  tool: ToolInfo;
  user: TestUser;
  onClose(): void;
}): ReactNode {
  const [run, setRun] = useState<ToolRun>();

  async function submit(input: unknown): Promise<void> {
    setRun(undefined);
    setRun(await ask('runTool', user, tool.id, input ?? {}));
  }

  return (
    <Dialog title={`Run ${tool.name}`} onClose={onClose}>
      <p className="muted">
        This runs the real tool as <code>{user.uid}</code>, with no model and no further approval.
      </p>
      <SchemaForm schema={tool.inputSchema} label="Arguments" action="Run" onSubmit={submit} />
      <Alert message={run?.error} />
      {run && !run.error && (
        <Json label={`Result · ${duration(run.milliseconds)}`} value={run.output ?? null} />
      )}
    </Dialog>
  );
}
