import { invalidArgument } from '../../common/errors.js';
import { copyAsJson, withoutUndefined } from '../../common/json.js';
import type { Message, Metadata, Part } from '../../messages/message.js';
import { sumTokens } from '../../messages/tokens.js';
import type { ThreadHistory } from '../../steps/step-runner.js';
import type { PastRun, Thread } from '../format/thread.js';
import { Records } from '../state/records.js';
import { markUnsent, transcript } from '../state/transcript.js';
import type { Repository } from './repository.js';
import { readJournal, readPast } from './segments.js';

const MESSAGES_PER_PAGE = 200;
const BYTES_PER_PAGE = 8 * 1024 * 1024;

/** The current run's messages, unless they have joined `past` already. */
export async function currentMessages(
  repository: Repository,
  thread: Thread,
  isOver: boolean,
): Promise<Message[]> {
  if (thread.run.status === 'done') return [];
  const entries = await readJournal(repository, thread);
  const [first] = entries;
  // Until the worker's first commit the input is all there is. The flow has not passed it on, so no model may see it.
  if (
    entries.length === 1 &&
    first?.type === 'input' &&
    typeof first.input === 'string' &&
    thread.run.lease.commits === 0
  ) {
    return [markUnsent({ role: 'user', content: [{ text: first.input }] })];
  }
  return transcript(new Records(entries), isOver);
}

/** The history before the current run, read backwards only as far as a chat's budget reaches. */
export async function openHistory(
  repository: Repository,
  thread: Thread,
  expectedTokens: number,
): Promise<ThreadHistory> {
  const { past, pastTokens } = thread;
  let unread = past.sealed;
  // A copy, as flow code can reach these messages and the tail is stored again.
  let loaded = copyAsJson(messagesOf(past.tail));

  async function load(tokens: number): Promise<void> {
    while (unread > 0 && sumTokens(loaded) < tokens) {
      let from = unread;
      for (let missing = tokens - sumTokens(loaded); missing > 0 && from > 0; from--) {
        missing -= pastTokens.at(from - 1 - past.sealed) ?? missing;
      }
      loaded = [
        ...messagesOf(await repository.withRetries(() => readPast(repository, thread, from, unread))),
        ...loaded,
      ];
      unread = from;
    }
  }

  // Read ahead of the flow, so that `chat.messages` is there at once.
  await load(expectedTokens);
  return {
    load,
    get loaded() {
      return loaded;
    },
  };
}

/**
 * One page of the history for a client, newest page first. A cursor is a segment and a position in it.
 * The tail and the current run count as the next segment, which is what they become.
 */
export async function pageOfMessages(
  repository: Repository,
  thread: Thread,
  isOver: boolean,
  cursor: string | undefined,
): Promise<{ messages: Message[]; cursor?: string }> {
  const { sealed, tail } = thread.past;
  let [segment, end] =
    cursor === undefined ? [sealed, Number.POSITIVE_INFINITY] : parseCursor(cursor, sealed);
  const page: Message[] = [];
  let bytes = 0;
  for (; segment >= 0; segment--, end = Number.POSITIVE_INFINITY) {
    const messages =
      segment === sealed
        ? [...messagesOf(tail), ...(await currentMessages(repository, thread, isOver))]
        : messagesOf(await readPast(repository, thread, segment, segment + 1));
    for (let position = Math.min(end, messages.length); position > 0; position--) {
      const message = forClient(messages[position - 1] as Message);
      if (!message) continue;
      bytes += Buffer.byteLength(JSON.stringify(message));
      const isFull =
        bytes > BYTES_PER_PAGE || (page.length >= MESSAGES_PER_PAGE && page.at(-1)?.role === 'user');
      if (isFull && page.length > 0) return { messages: page.reverse(), cursor: `${segment}.${position}` };
      page.push(message);
    }
  }
  return { messages: page.reverse() };
}

function parseCursor(cursor: string, sealed: number): [number, number] {
  const [, segment, end] = /^(\d+)\.(\d+)$/.exec(cursor) ?? [];
  if (Number(segment) <= sealed) return [Number(segment), Number(end)];
  throw invalidArgument('invalid-cursor', 'Pass the cursor of an earlier `get` of this thread.');
}

function messagesOf(runs: PastRun[]): Message[] {
  return runs.flatMap((run) => run.messages);
}

function forClient({ role, content, metadata }: Message): Message | undefined {
  const parts = content.filter((part) => !part.custom && part.text !== '' && part.reasoning !== '');
  if (role === 'system' || parts.length === 0) return undefined;
  return withoutUndefined({
    role,
    content: parts.map(
      (part) => withoutUndefined({ ...part, metadata: withoutProvider(part.metadata) }) as Part,
    ),
    metadata: withoutProvider(metadata),
  });
}

function withoutProvider({ provider, ...metadata }: Metadata = {}): Metadata | undefined {
  return Object.keys(metadata).length > 0 ? metadata : undefined;
}
