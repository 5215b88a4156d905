export type { ToolAuth, ToolDocument, ToolKind } from '../../protocol/user-tools.js';
export { type CatalogTool, defineCatalogTool } from '../../user-tools/catalog.js';
export type { UserToolLimits } from '../../user-tools/options.js';
export type { DefinedUserTools, UserTools } from '../../user-tools/user-tools.js';
export { defineUserTools, type UserToolsOptions } from './define-user-tools.js';
export { onCallUserTools } from './on-call-user-tools.js';
