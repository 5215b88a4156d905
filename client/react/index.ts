export { type UseFlow, type UseFlowOptions, useFlow } from './use-flow.js';
export { type UseThreads, type UseThreadsOptions, useThreads } from './use-threads.js';
