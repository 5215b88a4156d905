import { Allowance, sizeOf } from '../../common/allowance.js';
import { RekindleError } from '../../common/errors.js';
import { digest, randomId } from '../../common/ids.js';
import { copyAsJson, type Json } from '../../common/json.js';
import { logException } from '../../common/log.js';
import { toJson } from '../../common/to-json.js';
import type { Reply, RequestOf } from '../../protocol/index.js';
import { runNumberOf } from '../format/ids.js';
import type { RunInput } from '../format/journal.js';
import type { Caller, RequestRecord } from '../format/thread.js';
import type { Settings } from '../settings.js';
import { decideStart } from '../state/decisions.js';
import { newRun, release } from '../state/run.js';
import { withCharge } from '../state/size.js';
import { newThread, supersede, withRun } from '../state/thread.js';
import { defaultTitle, toTitle } from '../state/title.js';
import { currentMessages, openHistory } from '../storage/history.js';
import type { Snapshot } from '../storage/repository.js';
import { findRun } from '../storage/segments.js';
import { admitStart } from '../worker/budget.js';
import type { Preloaded } from '../worker/work.js';
import type { Worker } from '../worker/worker.js';
import { removeHead } from './delete.js';
import { follow, leaveToTask } from './follow.js';
import { replaceFrom } from './replace.js';
import type { RequestContext } from './request.js';
import { toRunInput } from './run-input.js';

/** Above this it is cheaper to look for a repeat than to let the commit find it. */
const LARGE_INPUT = 512 * 1024;

interface Started {
  snapshot: Snapshot;
  runId: string;
  preloaded?: Preloaded;
}

export async function start(context: RequestContext, request: RequestOf<'start'>): Promise<Reply> {
  const { worker, caller } = context;
  const { flow, limits, inTurn } = worker.settings;
  const allowance = new Allowance({ maxBytes: limits.maxInputBytes, maxEntries: limits.maxEntries });
  const input = request.input === undefined ? undefined : toJson(request.input, 'The input', allowance);
  const parsed = await flow.parseInput(copyAsJson(input));
  const title = request.threadId === undefined ? await titleOf(worker.settings, input, parsed) : '';
  const starter = new Starter(worker, caller as Caller, request, toRunInput(input, parsed), title);
  const { snapshot, runId, preloaded } = await worker.repository.withRetries((isRepeat) =>
    isRepeat && inTurn ? inTurn(worker.uid, () => starter.attempt(isRepeat)) : starter.attempt(isRepeat),
  );
  return request.background
    ? leaveToTask(context, snapshot, runId)
    : follow(context, snapshot, runId, preloaded);
}

/** A `title` option that fails costs the thread its title, and not its run. */
async function titleOf({ flow, title }: Settings, input: Json | undefined, parsed: unknown): Promise<string> {
  let own = '';
  try {
    own = toTitle((await title?.(parsed)) ?? '');
  } catch (error) {
    logException('The `title` option threw.', error);
  }
  return own || defaultTitle(input) || flow.name;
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
    private readonly worker: Worker,
    private readonly caller: Caller,
    private readonly request: RequestOf<'start'>,
    private readonly input: RunInput,
    private readonly title: string,
  ) {
    const { input: given } = input;
    this.#requestKey = request.requestId && digest(worker.settings.flow.name, request.requestId);
    this.#threadId = request.threadId ?? this.#requestKey ?? randomId();
    const asked = request.replace === undefined ? [given] : [given, request.replace];
    this.#inputDigest = this.#requestKey ? digest(...asked) : '';
    this.#isLarge = this.#requestKey !== undefined && sizeOf(given).bytes > LARGE_INPUT;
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
    const { worker, request, input } = this;
    const threadId = this.#threadId;
    const [before, admission] = await Promise.all([
      request.threadId === undefined ? undefined : worker.repository.read(threadId),
      admitStart(worker, sizeOf(input).bytes),
    ]);
    // An earlier attempt can have landed since it was looked for.
    const landed = before && (await this.#findAttempted(before));
    if (landed) return landed;
    const decision = decideStart(before?.thread, worker.now);
    if (decision.type === 'busy') {
      const message = 'This thread is working on an earlier input. Wait for it, or cancel it.';
      throw new RekindleError({ status: 'ABORTED', reason: 'thread-busy', message });
    }

    const messages = before && (await currentMessages(worker.repository, before.thread, true));
    const runId = `${decision.runNumber}-${this.#runSuffix}`;
    const begun = newRun(runId, input, this.caller, worker.claim(), worker.now);
    const run = { ...(admission.change ? withCharge(begun) : begun), detached: admission.orphaned };
    const key = this.#requestKey;
    const record: RequestRecord = { threadId, runId, inputDigest: this.#inputDigest };
    let thread = before
      ? supersede(before.thread, messages ?? [], run)
      : {
          ...newThread(threadId, worker.settings.flow.name, this.title, run),
          request: key ? record : undefined,
        };
    if (request.replace !== undefined) thread = await replaceFrom(worker.repository, thread, request.replace);

    const preloaded: Preloaded = { tokens: admission.count };
    if (!request.background) {
      worker.settings.prefetch?.begin(worker.uid);
      preloaded.history = openHistory(worker.repository, thread, worker.settings.flow.historyTokens);
      // If the claim is lost, nobody awaits it.
      preloaded.history.catch(() => {});
    }
    // Closing the earlier run owes a call to the hook, even if this instance dies at once.
    if (before && decision.closesRun && worker.settings.onFinish)
      await worker.watchdog.watchCommit(before.thread);
    this.#attemptedRunIds.add(runId);
    const snapshot = await worker.repository.commit(
      before,
      request.background ? withRun(thread, release(thread.run)) : thread,
      {
        budget: admission.change,
        alias: before && key ? { id: key, request: record } : undefined,
      },
    );
    return snapshot && { snapshot, runId, preloaded };
  }

  /** The run that this same request began before, from this process or another. */
  async #findEarlier(): Promise<Started | undefined> {
    if (this.#requestKey) return this.#findByRequest(this.#requestKey);
    const snapshot = this.#attemptedRunIds.size > 0 && (await this.worker.repository.find(this.#threadId));
    return snapshot ? this.#findAttempted(snapshot) : undefined;
  }

  async #findAttempted(snapshot: Snapshot): Promise<Started | undefined> {
    for (const runId of this.#attemptedRunIds) {
      const run = await findRun(this.worker.repository, snapshot.thread, runNumberOf(runId));
      if (run?.id === runId) return { snapshot, runId };
    }
    return undefined;
  }

  async #findByRequest(key: string): Promise<Started | undefined> {
    const { worker, request } = this;
    const head = await worker.repository.readHead(key);
    if (!head) return undefined;
    const record = head.alias ?? head.thread?.request;
    const snapshot = await (head.alias
      ? worker.repository.find(head.alias.threadId)
      : worker.repository.open(head));
    if (!record || !snapshot) {
      await removeHead(worker, key, head);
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
