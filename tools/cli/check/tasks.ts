import { isDeepStrictEqual } from 'node:util';
import type { Discovery } from '../../project/discovery.js';
import type { App } from '../load-app.js';
import { error, type Finding, warning } from './finding.js';

/** A run that is handed off must find in the task function what it had in its callable. */
export function checkTaskFunctions({ endpoints }: Discovery, app: App): Finding[] {
  const findings: Finding[] = [];
  for (const [name, { flows }] of app.tasks) {
    const own = endpoints[name] ?? {};
    if (name.includes('_')) {
      findings.push(error('tasks', `${name} names a queue too, which cannot have a "_". Rename the export.`));
    }
    if (own.taskQueueTrigger?.invoker?.includes('public')) {
      const fix = "Give onFlowTasks an invoker: the functions' service account, or 'private'.";
      findings.push(warning('tasks', `Anyone can call ${name}, as its invoker is "public". ${fix}`));
    }
    for (const [callable, flow] of app.flows) {
      if (flows.get(flow.flow.name) !== flow) continue;
      const { serviceAccountEmail, vpc } = endpoints[callable] ?? {};
      const differences = [
        serviceAccountEmail !== own.serviceAccountEmail && 'service account',
        vpc && !isDeepStrictEqual(vpc, own.vpc) && 'VPC',
      ];
      for (const what of differences.filter(Boolean)) {
        const fix = 'Unless you mean that, give this flow an onFlowTasks of its own.';
        findings.push(
          warning('tasks', `${name} goes on with the runs of ${callable} under another ${what}. ${fix}`),
        );
      }
    }
  }
  return findings;
}
