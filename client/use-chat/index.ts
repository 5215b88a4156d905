export { type ChatTransportOptions, chatTransport, type FlowChatTransport } from './chat-transport.js';
export type { RunMetadata } from './ui-messages.js';
