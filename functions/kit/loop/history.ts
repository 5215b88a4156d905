import { invalidArgument } from '../common/errors.js';
import { toJson } from '../common/to-json.js';
import {
  type Message,
  type Part,
  type ToolRequest,
  type ToolRequestPart,
  type ToolResponsePart,
  toolRequestsOf,
  toolResponsesOf,
} from '../messages/message.js';
import { notRun, toResponsePart, unconfirmed } from '../steps/outcome.js';
import type { Content, MessageInput } from './options.js';

const ROLES = ['system', 'user', 'model', 'tool'];

export function toParts(content: Content | undefined): Part[] {
  if (typeof content === 'string') return content === '' ? [] : [{ text: content }];
  return [content ?? []].flat();
}

/** A prompt's tool responses, as in the manual loop, make a message of their own. */
export function toMessages(given: MessageInput[]): Message[] {
  return given.flatMap((message): Message[] => {
    if (!ROLES.includes(message?.role)) {
      throw invalidArgument('invalid-message', `A message's role must be one of: ${ROLES.join(', ')}.`);
    }
    const content = toParts(message.content);
    if (content.length === 0) return [];
    if (message.role === 'tool' || !content.some((part) => part.toolResponse)) {
      return [Array.isArray(message.content) ? (message as Message) : { ...message, content }];
    }
    return toMessages([
      { role: 'tool', content: content.filter((part) => part.toolResponse).map(withJsonOutput) },
      { ...message, content: content.filter((part) => !part.toolResponse) },
    ]);
  });
}

function withJsonOutput(part: Part): Part {
  const { toolResponse, metadata } = part as ToolResponsePart;
  const output = toJson(toolResponse.output, `The output of "${toolResponse.name}"`);
  return { toolResponse: { ...toolResponse, output }, ...(metadata && { metadata }) };
}

/**
 * Follows each model message that has calls with one `tool` message that answers them in order, as
 * models demand. Calls that the conversation moved on from are closed; those at its very end stay open.
 */
export function pairCalls(messages: Message[]): Message[] {
  const paired: Message[] = [];
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index] as Message;
    if (message.role === 'tool') throw strayResponse(toolResponsesOf(message)[0]);
    const requests = toolRequestsOf(message);
    if (requests.length === 0 || index === messages.length - 1) {
      paired.push(message);
      continue;
    }
    const replies: Message[] = [];
    while (messages[index + 1]?.role === 'tool') replies.push(messages[++index] as Message);
    paired.push(withoutMarks(message), answerInOrder(requests, replies));
  }
  return paired;
}

function answerInOrder(requests: ToolRequestPart[], replies: Message[]): Message {
  const responses = replies.flatMap(toolResponsesOf);
  const matched = matchToRequests(requests, responses, (part) => part.toolResponse, strayResponse);
  const content = requests.map(({ toolRequest, metadata }, position): Part => {
    const response = matched[position] ?? metadata?.pendingResponse;
    if (response) {
      if (response.toolResponse.ref === toolRequest.ref) return response;
      return { ...response, toolResponse: { ...response.toolResponse, ref: toolRequest.ref } };
    }
    if (replies.length === 0)
      return toResponsePart(toolRequest, metadata?.started ? unconfirmed() : notRun());
    throw invalidArgument(
      'missing-response',
      `The call of ${describeCall(toolRequest)} has no toolResponse.`,
    );
  });
  const [reply] = replies;
  const unchanged =
    replies.length === 1 && content.every((part, position) => part === reply?.content[position]);
  return unchanged && reply ? reply : { role: 'tool', content };
}

/** Lines `parts` up with `requests`: by ref, and those without one by name, in order. */
export function matchToRequests<P>(
  requests: ToolRequestPart[],
  parts: P[],
  callOf: (part: P) => { name: string; ref?: string },
  stray: (part: P) => Error,
): (P | undefined)[] {
  const matched: (P | undefined)[] = requests.map(() => undefined);
  const withRefFirst = parts.toSorted((a, b) => Number(!callOf(a).ref) - Number(!callOf(b).ref));
  for (const part of withRefFirst) {
    const { name, ref } = callOf(part);
    const position = requests.findIndex(
      ({ toolRequest }, at) =>
        !matched[at] && toolRequest.name === name && (!ref || !toolRequest.ref || toolRequest.ref === ref),
    );
    if (position < 0) throw stray(part);
    matched[position] = part;
  }
  return matched;
}

/** Removes what a paused round left on its requests, once they are answered. */
export function withoutMarks(message: Message): Message {
  const isMarked = ({ metadata }: Part): boolean =>
    metadata?.interrupt !== undefined || !!metadata?.pendingResponse;
  if (!message.content.some(isMarked)) return message;
  const content = message.content.map((part): Part => {
    if (!isMarked(part)) return part;
    const { metadata: marked, ...bare } = part;
    const {
      interrupt,
      interruptKind,
      interruptState,
      answerSchema,
      idempotencyKey,
      started,
      editedInput,
      pendingResponse,
      ...metadata
    } = marked ?? {};
    return Object.keys(metadata).length > 0 ? { ...bare, metadata } : bare;
  });
  return { ...message, content };
}

export function describeCall({ name, ref }: Pick<ToolRequest, 'name' | 'ref'>): string {
  return ref ? `"${name}" (ref ${ref})` : `"${name}"`;
}

function strayResponse(part: ToolResponsePart | undefined): Error {
  const subject = part ? `The toolResponse for ${describeCall(part.toolResponse)}` : 'A tool message';
  return invalidArgument(
    'stray-response',
    `${subject} answers no call. Pass response.messages as \`messages\`.`,
  );
}
