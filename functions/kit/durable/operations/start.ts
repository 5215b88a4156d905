import { RekindleError } from '../../common/errors.js';
import { digest, randomId } from '../../common/ids.js';
import type { Json } from '../../common/json.js';
import { toJson } from '../../common/to-json.js';
import type { Reply, RequestOf } from '../../protocol/index.js';
import { type Caller, type RequestRecord, runNumberOf } from '../format/thread.js';
import { isOver, isWorking, newRun, newThread, release, supersede } from '../state/transitions.js';
import { currentMessages, openHistory } from '../storage/history.js';
import { commitThread, findThread, readHead, readThread, type Snapshot } from '../storage/repository.js';
import { findRun } from '../storage/segments.js';
import { admitStart } from '../worker/budget.js';
import type { HeadStart } from '../worker/work.js';
import type { Visit } from '../worker/worker.js';
import { removeHead } from './delete.js';
import { follow, leaveToTask } from './follow.js';

/** Above this it is cheaper to look for a repeat than to let the commit find it. */
const LARGE_INPUT = 512 * 1024;

interface Started {
  snapshot: Snapshot;
  runId: string;
  headStart?: HeadStart;
}

export async function start(visit: Visit, request: RequestOf<'start'>): Promise<Reply> {
  const { flow, limits, inTurn } = visit.settings;
  const input =
    request.input === undefined ? undefined : toJson(request.input, 'The input', limits.maxInputBytes);
  await flow.parseInput(structuredClone(input));
  const starter = new Starter(visit, request, input);
  const { snapshot, runId, headStart } = await visit.persist((isRepeat) =>
    isRepeat && inTurn ? inTurn(visit.uid, () => starter.attempt(isRepeat)) : starter.attempt(isRepeat),
  );
  return request.background ? leaveToTask(visit, snapshot, runId) : follow(visit, snapshot, runId, headStart);
}

/**
 * A `requestId` owns one document id among the user's threads: the thread that it starts, or an alias of the
 * one that it continues. Creating that document with the claim is what makes a repeat fail, and costs no read.
 */
class Starter {
  readonly #isLarge: boolean;
  readonly #requestKey: string | undefined;
  readonly #threadId: string;
  readonly #inputDigest: string;
  readonly #runSuffix = randomId();
  /** The runs of commits that may have gone through. One that reported failure can land after the next is sent. */
  readonly #attemptedRunIds = new Set<string>();

  constructor(
    private readonly visit: Visit,
    private readonly request: RequestOf<'start'>,
    private readonly input: Json | undefined,
  ) {
    this.#requestKey = request.requestId && digest(visit.settings.flow.name, request.requestId);
    this.#threadId = request.threadId ?? this.#requestKey ?? randomId();
    this.#inputDigest = this.#requestKey ? digest(input) : '';
    this.#isLarge = this.#requestKey !== undefined && JSON.stringify(input ?? null).length > LARGE_INPUT;
  }

  async attempt(isRepeat: boolean): Promise<Started | undefined> {
    const earlier = isRepeat || this.#isLarge ? await this.#findEarlier() : undefined;
    if (earlier) return earlier;
    try {
      return await this.#claim();
    } catch (error) {
      // A repeat gets its run's reply, even where a new input would be refused.
      const repeated = error instanceof RekindleError ? await this.#findEarlier() : undefined;
      if (!repeated) throw error;
      return repeated;
    }
  }

  async #claim(): Promise<Started | undefined> {
    const { visit, request, input } = this;
    const threadId = this.#threadId;
    const [before, admission] = await Promise.all([
      request.threadId === undefined ? undefined : readThread(visit, threadId),
      admitStart(visit),
    ]);
    // An earlier attempt can have landed since it was looked for.
    const landed = before && (await this.#findAttempted(before));
    if (landed) return landed;
    if (before && isWorking(before.thread.run, visit.now)) {
      const message = 'This thread is working on an earlier input. Wait for it, or cancel it.';
      throw new RekindleError({ status: 'ABORTED', reason: 'thread-busy', message });
    }

    const messages = before && (await currentMessages(visit, before.thread, true));
    const runId = `${before ? runNumberOf(before.thread.run.id) + 1 : 1}-${this.#runSuffix}`;
    const run = {
      ...newRun(runId, input, visit.caller as Caller, visit.claim(), visit.now),
      detached: admission.detached,
    };
    const key = this.#requestKey;
    const record: RequestRecord = { threadId, runId, inputDigest: this.#inputDigest };
    const thread = before
      ? supersede(before.thread, messages ?? [], run)
      : { ...newThread(threadId, visit.settings.flow.name, input, run), request: key ? record : undefined };

    const headStart: HeadStart = { tokens: admission.count };
    if (!request.background) {
      visit.settings.prefetch?.begin(visit.uid);
      headStart.history = openHistory(visit, thread);
      // If the claim is lost, nobody awaits it.
      headStart.history.catch(() => {});
    }
    // Closing the earlier run owes a call to the hook, even if this instance dies at once.
    if (before && !isOver(before.thread.run) && visit.settings.onFinish)
      await visit.watchCommit(before.thread);
    this.#attemptedRunIds.add(runId);
    const snapshot = await commitThread(visit, before, request.background ? release(thread) : thread, {
      budget: admission.change,
      alias: before && key ? { id: key, request: record } : undefined,
    });
    return snapshot && { snapshot, runId, headStart };
  }

  /** The run that this same request began before, from this process or another. */
  async #findEarlier(): Promise<Started | undefined> {
    if (this.#requestKey) return this.#findByRequest(this.#requestKey);
    const snapshot = this.#attemptedRunIds.size > 0 && (await findThread(this.visit, this.#threadId));
    return snapshot ? this.#findAttempted(snapshot) : undefined;
  }

  async #findAttempted(snapshot: Snapshot): Promise<Started | undefined> {
    for (const runId of this.#attemptedRunIds) {
      const run = await findRun(this.visit, snapshot.thread, runNumberOf(runId));
      if (run?.id === runId) return { snapshot, runId };
    }
    return undefined;
  }

  async #findByRequest(key: string): Promise<Started | undefined> {
    const { visit, request } = this;
    const head = await readHead(visit, key);
    if (!head) return undefined;
    const record = head.alias ?? head.thread?.request;
    const own = head.thread && !head.isExpired ? { thread: head.thread, version: head.version } : undefined;
    const snapshot = head.alias ? await findThread(visit, head.alias.threadId) : own;
    if (!record || !snapshot) {
      await removeHead(visit, key, head);
      return undefined;
    }
    if (
      record.inputDigest !== this.#inputDigest ||
      (request.threadId ?? record.threadId) !== record.threadId
    ) {
      const message =
        'This requestId was already used with another input or thread. Make a new one for each input.';
      throw new RekindleError({ status: 'ALREADY_EXISTS', reason: 'request-id-reused', message });
    }
    return { snapshot, runId: record.runId };
  }
}
