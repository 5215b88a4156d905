import { log } from '../common/log.js';
import type { ToolConfig, ToolDefinition } from './tool.js';

const MAX_REMEMBERED = 1000;
const logged = new Set<string>();

/** Settings that look as if a person must agree first, and yet let the tool run at once. */
export function configWarnings({ config, run }: Pick<ToolDefinition, 'config' | 'run'>): string[] {
  const { name, approval, approver, needsApproval } = config as ToolConfig & { needsApproval?: unknown };
  if (approval !== undefined || !run) return [];
  const warnings: string[] = [];
  if (needsApproval)
    warnings.push(
      `The tool "${name}" runs without approval: \`needsApproval\` is not an option. Rename it to \`approval\`.`,
    );
  else if (approver === 'server') {
    warnings.push(
      `The tool "${name}" runs without approval: \`approver\` only says who answers. Add \`approval: true\`, or \`approval: false\` if that is meant.`,
    );
  }
  return warnings;
}

/** Logs each warning once, as a tool may be made anew for every request. */
export function logConfigWarnings(tool: Pick<ToolDefinition, 'config' | 'run'>): void {
  for (const warning of configWarnings(tool)) {
    if (logged.has(warning) || logged.size >= MAX_REMEMBERED) continue;
    logged.add(warning);
    log('WARNING', warning);
  }
}
