import { randomInt } from 'node:crypto';
import type { FetchLike } from '@modelcontextprotocol/client';
import { outcomeUnknown, RekindleError } from '../../common/errors.js';
import { isRecord } from '../../common/json.js';
import { quoteLongIntegers, stringifyExact } from '../exact-json.js';
import { type Exchanged, exchange } from '../network/exchange.js';
import { readText } from '../network/read-text.js';
import type { Outgoing } from '../network/send.js';
import type { Account } from '../options.js';
import type { Credentials } from '../secrets/credentials.js';
import { type Message, type Received, readMessages } from './messages.js';

/** Each of a server's own requests costs us one in reply, so any more than this go unanswered. */
const MAX_SERVER_REQUESTS = 10;
const MAX_ERROR_LENGTH = 1000;

/** The server answered with an error status. */
export class Refusal extends RekindleError {
  constructor(
    message: string,
    readonly response: Pick<Exchanged, 'status' | 'headers'>,
  ) {
    super({ status: 'FAILED_PRECONDITION', reason: 'http-error', message });
  }
}

/**
 * The SDK's `fetch`, behind the same guards as an `http` tool. It reads each response up to the answer and
 * hands the SDK only that, so a request always ends in its answer or in an error that says what was sent.
 * The SDK by itself would read a stream without limit, and wait for its timeout when one breaks.
 */
export class Link {
  /** Whether a `tools/call` may have reached the server. */
  called = false;
  /** Why the latest request failed, which the SDK may wrap or swallow. */
  failure: unknown;
  /** Gets the requests that the server makes before it answers, such as a ping. */
  onRequest: (message: Message) => void = () => {};
  /** Sent in place of a call's arguments. They may hold a bigint, which the SDK cannot write. */
  exactArguments: unknown;
  #serverRequests = 0;

  constructor(
    private readonly account: Account,
    private readonly credentials: Credentials,
    private readonly signal: AbortSignal,
  ) {}

  readonly fetch: FetchLike = async (url, { method = 'GET', headers, body } = {}) => {
    // A GET opens the stream for a server's own messages, which one call has no use for.
    if (method === 'GET') return new Response(null, { status: 405 });
    const outgoing = { method, url: new URL(url), headers: Object.fromEntries(new Headers(headers)) };
    const text = typeof body === 'string' ? body : undefined;
    const message: Message = JSON.parse(text ?? '{}');
    if (message.method === undefined || message.id === undefined)
      return this.#notify({ ...outgoing, body: text });
    this.failure = undefined;
    return this.#request(outgoing, message).catch((error) => {
      this.failure = error;
      throw error;
    });
  };

  /** Sends what gets no answer: a notification, a reply to the server, or the end of the session. */
  async #notify(outgoing: Outgoing): Promise<Response> {
    const response = await this.#exchange(outgoing);
    if (response.status >= 300) throw await this.#refusal(response, outgoing.url, false);
    response.discard();
    return new Response(null, { status: 202 });
  }

  async #request(outgoing: Outgoing, request: Message): Promise<Response> {
    const isCall = request.method === 'tools/call';
    // The SDK counts from 0 in each session, and a call that is sent again with answers must have a new id.
    const id = randomInt(2 ** 31);
    const params = isCall
      ? { ...(request.params as object), arguments: this.exactArguments }
      : request.params;
    const body = stringifyExact({ ...request, id, params });
    const onSent = (): void => {
      this.called ||= isCall;
    };
    const response = await this.#exchange({ ...outgoing, body, onSent });
    const { status, headers } = response;
    // The SDK reads the revisions that a server speaks from this refusal.
    const namesRevisions = status === 400 && request.method === 'server/discover';
    if (status >= 300 && !namesRevisions) throw await this.#refusal(response, outgoing.url, isCall);

    for await (const received of readMessages(this.account.policy, response)) {
      const { message } = received;
      if (message.method !== undefined) {
        if (message.id !== undefined && ++this.#serverRequests <= MAX_SERVER_REQUESTS)
          this.onRequest(message);
      } else if (message.id === id || (message.error && (message.id ?? null) === null)) {
        const answer = message.error ? { error: message.error } : { result: resultFor(request, received) };
        const session = headers['mcp-session-id'];
        return Response.json(
          { jsonrpc: '2.0', id: request.id, ...answer },
          { headers: session ? { 'mcp-session-id': String(session) } : {} },
        );
      }
    }
    throw new Error('The response ended without an answer.');
  }

  #exchange(outgoing: Outgoing): Promise<Exchanged> {
    return exchange(this.account.policy, outgoing, this.credentials, this.signal);
  }

  async #refusal(response: Exchanged, url: URL, isCall: boolean): Promise<Error> {
    const { status, notFollowed } = response;
    const detail = this.credentials.redact(notFollowed ?? (await readText(response).catch(() => '')));
    const message = `${url.host} answered HTTP ${status}. ${detail.slice(0, MAX_ERROR_LENGTH)}`.trim();
    const mayHaveRun = isCall && (status >= 500 || status === 302 || status === 303);
    return mayHaveRun ? outcomeUnknown(message) : new Refusal(message, response);
  }
}

/** A result in the form that gets it through the SDK's checks unharmed. */
function resultFor({ method }: Message, { message: { result }, text }: Received): unknown {
  if (!isRecord(result)) return result;
  // One malformed tool would fail the whole list, so the page goes by under a name that is not checked.
  if (method === 'tools/list') {
    return { resultType: 'complete', ttlMs: 0, cacheScope: 'private', tools: [], page: result };
  }
  if (method !== 'tools/call') return result;
  const exact = result.structuredContent === undefined ? text : quoteLongIntegers(text);
  // The specification says to assume "complete", but the SDK insists on it.
  return { resultType: 'complete', ...(exact === text ? result : JSON.parse(exact).result) };
}
