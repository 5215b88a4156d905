import { onTaskDispatched, type TaskQueueFunction, type TaskQueueOptions } from 'firebase-functions/tasks';
import { invalidArgument } from '../common/errors.js';
import { log } from '../common/log.js';
import type { Task, TaskQueue } from '../durable/settings.js';
import { resolveOption } from './endpoint.js';
import { type FlowHandle, handleOf } from './flow-handle.js';
import { FunctionQueue } from './function-queue.js';
import { inheritOptions } from './inherit-options.js';
import type { FlowCallable } from './on-call-flow.js';
import type { ProbeTask } from './probe/protocol.js';

const DEFAULT_TIMEOUT_SECONDS = 540;
const DISPATCH_DEADLINE_SECONDS = { least: 15, most: 1800 };

/** Firebase's options for a task function, which win over what it inherits, and its name. */
export interface FlowTasksOptions extends TaskQueueOptions {
  /**
   * The name that the function is deployed under, with the codebase's prefix if it has one. By default it is
   * found among the entry file's exports.
   */
  name?: string;
}

/** How local tools reach what `onFlowTasks` made. */
export interface TasksHandle {
  /** By the flow's name. */
  readonly flows: ReadonlyMap<string, FlowHandle>;
  readonly queue: FunctionQueue;
}

/**
 * The task queue function that carries these flows' runs past their deadline, and finishes those whose
 * instance died. It gets the secrets of all the callables, the region and service account of the first, the
 * memory, CPU and concurrency of the one with the most memory, and the first VPC among them.
 *
 * @example
 * export const flowTasks = onFlowTasks([assistant, invitation]);
 */
export function onFlowTasks(
  callables: FlowCallable[],
  { name, ...options }: FlowTasksOptions = {},
): TaskQueueFunction {
  const flows = byFlowName(callables.map(handleOf));
  const endpoints = callables.map((callable) => callable.__endpoint);

  const taskFunction = onTaskDispatched<Task | ProbeTask>(
    {
      timeoutSeconds: DEFAULT_TIMEOUT_SECONDS,
      retryConfig: { maxAttempts: 10, minBackoffSeconds: 5 },
      ...inheritOptions(endpoints, options),
    },
    async ({ data: task }) => {
      if ('probe' in task) return (await import('./probe/serve-probe.js')).serveProbe(handle, task);
      const flow = flows.get(task.flow);
      if (flow) await flow.runTask(task);
      else log('WARNING', 'A task names a flow that is not given to onFlowTasks.', { flow: task.flow });
    },
  );
  const handle: TasksHandle = { flows, queue: new FunctionQueue(taskFunction, name) };
  const tasks = taskQueueOf(taskFunction, handle.queue);
  for (const flow of flows.values()) flow.tasks = tasks;
  return Object.assign(taskFunction, { [Symbol.for('rekindle.tasks')]: handle });
}

function byFlowName(handles: FlowHandle[]): Map<string, FlowHandle> {
  const named = new Map(handles.map((handle) => [handle.flow.name, handle]));
  if (named.size === handles.length) return named;
  throw invalidArgument(
    'duplicate-flow',
    'Each callable given to onFlowTasks needs a flow with a name of its own.',
  );
}

function taskQueueOf(taskFunction: TaskQueueFunction, queue: FunctionQueue): TaskQueue {
  return {
    get timeoutSeconds() {
      return resolveOption<number>(taskFunction.__endpoint.timeoutSeconds) ?? DEFAULT_TIMEOUT_SECONDS;
    },
    async enqueue(task) {
      const { least, most } = DISPATCH_DEADLINE_SECONDS;
      await (await queue.open()).enqueue(task, {
        scheduleTime: new Date(task.notBefore),
        dispatchDeadlineSeconds: Math.min(Math.max(this.timeoutSeconds, least), most),
      });
    },
  };
}
