// The wire protocol of `onCallFlow`, as types alone: a client that imports this bundles nothing.
export type { AnyReason, Reason } from '../common/reasons.js';
export type { Message, Part } from '../messages/message.js';
export type * from './replies.js';
export type * from './requests.js';
