export type { FinishEvent, InterruptEvent, Limits } from '../durable/settings.js';
export type {
  Answer,
  Chunk,
  FlowRequest,
  GetReply,
  Interrupt,
  ListedRun,
  ListReply,
  RenameReply,
  Reply,
  RunError,
  RunStatus,
  ThreadMessage,
} from '../protocol/index.js';
export { eraseUser, type ResumeThreadOptions, resumeThread } from './admin.js';
export { type FlowCallable, type FlowOptions, onCallFlow } from './on-call-flow.js';
export { type FlowTasksOptions, onFlowTasks } from './on-flow-tasks.js';
export * from './user-tools/index.js';
