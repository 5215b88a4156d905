import { type App, getApps, initializeApp } from 'firebase-admin/app';
import { onTaskDispatched, type TaskQueueFunction, type TaskQueueOptions } from 'firebase-functions/tasks';
import { invalidArgument } from '../common/errors.js';
import { withoutUndefined } from '../common/json.js';
import { log } from '../common/log.js';
import type { Task, TaskQueue } from '../durable/settings.js';
import { exportedName, resolveOption } from './endpoint.js';
import { defaultApp } from './firestore.js';
import { type FlowHandle, handleOf } from './flow-handle.js';
import type { FlowCallable } from './on-call-flow.js';

const DEFAULT_TIMEOUT_SECONDS = 540;
const DISPATCH_DEADLINE_SECONDS = { least: 15, most: 1800 };
const EMULATOR_APP = 'rekindle-tasks';

export interface FlowTasksOptions extends TaskQueueOptions {
  /** The name that the function is deployed under. By default it is found among the entry file's exports. */
  name?: string;
}

/**
 * The task queue function that carries these flows' runs past their deadline, and finishes those whose
 * instance died. It gets the callables' secrets, and the region, memory and service account of the first.
 */
export function onFlowTasks(
  callables: FlowCallable[],
  { name, ...options }: FlowTasksOptions = {},
): TaskQueueFunction {
  const handles = byFlowName(callables.map(handleOf));
  const inherited = [...handles.values()].map(({ callableOptions }) => callableOptions);
  const { region, memory, serviceAccount, vpcConnector, vpcConnectorEgressSettings } = inherited[0] ?? {};
  const secrets = [...inherited, options].flatMap((each) => each.secrets ?? []);

  const taskFunction = onTaskDispatched<Task>(
    {
      ...withoutUndefined({
        region: [region].flat()[0],
        memory,
        serviceAccount,
        vpcConnector,
        vpcConnectorEgressSettings,
      }),
      timeoutSeconds: DEFAULT_TIMEOUT_SECONDS,
      retryConfig: { maxAttempts: 10, minBackoffSeconds: 5 },
      ...options,
      secrets: [
        ...new Map(
          secrets.map((secret) => [typeof secret === 'string' ? secret : secret.name, secret]),
        ).values(),
      ],
    },
    async ({ data: task }) => {
      const handle = handles.get(task.flow);
      if (handle) await handle.runTask(task);
      else log('WARNING', 'A task names a flow that is not given to onFlowTasks.', { flow: task.flow });
    },
  );
  const queue = queueOf(taskFunction, name);
  for (const handle of handles.values()) handle.tasks = queue;
  return taskFunction;
}

function byFlowName(handles: FlowHandle[]): Map<string, FlowHandle> {
  const named = new Map(handles.map((handle) => [handle.flow.name, handle]));
  if (named.size === handles.length) return named;
  throw invalidArgument(
    'duplicate-flow',
    'Each callable given to onFlowTasks needs a flow with a name of its own.',
  );
}

function queueOf(taskFunction: TaskQueueFunction, givenName: string | undefined): TaskQueue {
  let name = givenName;
  return {
    get timeoutSeconds() {
      return resolveOption<number>(taskFunction.__endpoint.timeoutSeconds) ?? DEFAULT_TIMEOUT_SECONDS;
    },
    async enqueue(task) {
      name ??= await exportedName(taskFunction);
      const region = resolveOption<string>([taskFunction.__endpoint.region].flat()[0]) ?? 'us-central1';
      const { getFunctions } = await import('firebase-admin/functions');
      const { least, most } = DISPATCH_DEADLINE_SECONDS;
      await getFunctions(enqueuingApp())
        .taskQueue(`locations/${region}/functions/${name}`)
        .enqueue(task, {
          scheduleTime: new Date(task.notBefore),
          dispatchDeadlineSeconds: Math.min(Math.max(this.timeoutSeconds, least), most),
        });
    },
  };
}

/** Without a service account's name, `enqueue` asks the cloud's metadata server for one, even under the emulator. */
function enqueuingApp(): App {
  if (!process.env.CLOUD_TASKS_EMULATOR_HOST) return defaultApp();
  const { projectId = process.env.GCLOUD_PROJECT } = defaultApp().options;
  const options = { projectId, serviceAccountId: `emulator@${projectId}.iam.gserviceaccount.com` };
  return getApps().find((app) => app.name === EMULATOR_APP) ?? initializeApp(options, EMULATOR_APP);
}
