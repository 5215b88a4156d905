import { addUsage, NO_USAGE, type Usage } from '../../messages/usage.js';
import type { Entry } from '../format/journal.js';
import type { Run, Thread } from '../format/thread.js';
import { advance, holdsLease, record } from '../state/run.js';
import { runOf, spend, withRun } from '../state/thread.js';
import type { Changed, Snapshot } from '../storage/repository.js';
import { readJournal } from '../storage/segments.js';
import type { Worker } from './worker.js';

/** How soon a worker notices a cancel. */
const LONGEST_POLL_MS = 4000;

export interface LeaseEvents {
  /** The lease is gone. `isCancelled` if nobody else is going to carry the run on either. */
  onLost(isCancelled: boolean): void;
  onLateResult(entry: Entry): void;
}

/** A worker's hold on its run: it commits what is queued, one commit at a time, and renews the lease. */
export class LeaseHolder {
  /** Spent, and not yet committed. */
  usage: Usage = NO_USAGE;
  #queued: Entry[] = [];
  /** A commit threw, so what is stored of its entries is not known. */
  #isInDoubt = false;
  #isLost = false;
  #isEnded = false;
  #inTurn: Promise<unknown> = Promise.resolve();
  #nextCommit?: Promise<boolean>;
  #stopTimer?: () => void;
  readonly #runId: string;
  readonly #fence: number;

  constructor(
    private readonly worker: Worker,
    public snapshot: Snapshot,
    /** The run as it was last seen. */
    public run: Run,
    private readonly events: LeaseEvents,
  ) {
    this.#runId = run.id;
    this.#fence = run.lease.fence;
    this.#scheduleHeartbeat();
  }

  get hasQueuedResult(): boolean {
    return this.#queued.some((entry) => entry.type === 'ended' && entry.result.turn !== undefined);
  }

  /** What follows the stored journal, and was never committed. */
  get unstored(): Entry[] {
    return this.#isInDoubt ? [] : this.#queued;
  }

  add(entry: Entry): void {
    const last = this.#queued.at(-1);
    // A stream has many small chunks, which would each cost more in entry than in text.
    if (entry.type === 'streamed' && last?.type === 'streamed' && last.key === entry.key)
      last.chunks.push(...entry.chunks);
    else this.#queued.push(entry);
  }

  spend(usage: Usage): void {
    this.usage = addUsage(this.usage, usage);
  }

  /** Callers within one tick, such as parallel calls, share a commit. */
  commit(): Promise<boolean> {
    this.#nextCommit ??= this.#takeTurn(async () => {
      await this.worker.settings.clock.tick();
      this.#nextCommit = undefined;
      return this.#write();
    });
    return this.#nextCommit;
  }

  /** Commits, and is true only if the lease is still good afterwards: a process may be frozen just after its commit. */
  async commitAndConfirm(): Promise<boolean> {
    if (!(await this.commit())) return false;
    const isStillValid = !this.#isLost && this.run.lease.until > this.worker.now;
    return isStillValid || this.commit();
  }

  /**
   * Commits `entry` together with a change to the rest of the thread, or neither if `change` gives nothing.
   * Gives the entry if it is stored.
   */
  commitWith(
    entry: Entry,
    change: (thread: Thread) => Changed | undefined | Promise<Changed | undefined>,
  ): Promise<Entry | undefined> {
    return this.#takeTurn(async () => {
      const known = this.run.journal;
      const isStored = await this.#write(async (thread) => {
        const changed = await change(thread);
        if (!changed) return thread;
        const { next, ...also } = 'next' in changed ? changed : { next: changed };
        return { ...also, next: withRun(next, record(runOf(next, this.#runId) as Run, [entry])) };
      });
      if (!isStored) return undefined;
      // Of several tries, the one that landed need not be the last that was sent, so only the journal can tell.
      const added = await this.worker.repository.withRetries(() =>
        this.#entriesAfter(known, this.snapshot.thread, this.run),
      );
      return added.some(({ type, key }) => type === entry.type && key === entry.key) ? entry : undefined;
    }).catch(() => {
      this.#lose(false);
      return undefined;
    });
  }

  /** The last commit, which applies `leave`. Without that the lease is just no longer renewed. */
  end(leave?: (thread: Thread) => Thread): Promise<boolean> {
    return this.#takeTurn(async () => {
      const isStored = leave !== undefined && (await this.#write(leave, { isLast: true }));
      this.#isEnded = true;
      this.#stopTimer?.();
      return isStored;
    });
  }

  #takeTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#inTurn.then(work);
    this.#inTurn = result.catch(() => {});
    return result;
  }

  async #write(
    also?: (thread: Thread) => Changed | Promise<Changed>,
    { isLast = false } = {},
  ): Promise<boolean> {
    if (this.#isLost || this.#isEnded) return false;
    const { worker, usage } = this;
    const entries = this.#queued.splice(0);
    const { commits } = this.run.lease;
    let isStored = false;
    this.usage = NO_USAGE;

    const change = async (thread: Thread): Promise<Changed> => {
      await this.#catchUp(thread);
      const stored = runOf(thread, this.#runId);
      const wentThrough = stored?.lease.fence === this.#fence && stored.lease.commits > commits;
      const held = this.#heldIn(thread);
      isStored = wentThrough || held !== undefined;
      if (wentThrough || !held) return thread;
      const run = advance(held, entries, usage, worker.claim().until);
      const advanced = spend(withRun(thread, run), usage.totalTokens, worker.now);
      return also ? also(advanced) : advanced;
    };
    const written = await worker.repository.update(this.snapshot, change).catch((error: unknown) => {
      isStored = false;
      this.#isInDoubt = true;
      this.#lose((error as { status?: string }).status === 'NOT_FOUND');
    });
    if (!isStored) {
      this.spend(usage);
      this.#queued = [...entries, ...this.#queued];
    }
    if (written) this.#adopt(written, isLast && isStored);
    return isStored && !this.#isLost;
  }

  #heldIn(thread: Thread): Run | undefined {
    const run = runOf(thread, this.#runId);
    return run && holdsLease(run, this.#fence) ? run : undefined;
  }

  /** While the lease is held, others add only the late results of their own calls, and answers, which wait for the next pass. */
  async #catchUp(thread: Thread): Promise<void> {
    const held = this.#heldIn(thread);
    if (thread === this.snapshot.thread || !held) return;
    for (const entry of await this.#entriesAfter(this.run.journal, thread, held)) {
      if (entry.type === 'late') this.events.onLateResult(entry);
    }
  }

  async #entriesAfter(known: Run['journal'], thread: Thread, run: Run): Promise<Entry[]> {
    return (await readJournal(this.worker.repository, thread, run, known.sealed)).slice(known.tail.length);
  }

  #adopt(snapshot: Snapshot, isEnding = false): void {
    const run = runOf(snapshot.thread, this.#runId);
    this.snapshot = snapshot;
    this.run = run ?? this.run;
    if (!isEnding && !this.#heldIn(snapshot.thread)) this.#lose(!run || run.status === 'cancelled');
  }

  #lose(isCancelled: boolean): void {
    this.#isLost = true;
    this.events.onLost(isCancelled);
  }

  #scheduleHeartbeat(): void {
    const { clock, leaseMs } = this.worker.settings;
    this.#stopTimer = clock.after(Math.min(leaseMs / 3, LONGEST_POLL_MS), async () => {
      await this.#beat();
      if (!this.#isEnded) this.#scheduleHeartbeat();
    });
  }

  /** Renews a lease that is a third used, and otherwise only looks for a cancel, as a read costs less. */
  async #beat(): Promise<void> {
    const { worker } = this;
    const { id } = this.snapshot.thread;
    if (!this.#isLost && this.run.lease.until - worker.now <= worker.settings.leaseMs * 0.7) {
      await Promise.all([worker.watchdog.arm(id), this.commit()]);
      return;
    }
    await this.#takeTurn(async () => {
      if (this.#isEnded) return;
      const found = await worker.repository.find(id);
      if (!found) return this.#lose(true);
      await this.#catchUp(found.thread);
      this.#adopt(found);
    }).catch(() => {
      // The next heartbeat looks again.
    });
  }
}
