import { addUsage, NO_USAGE, type Usage } from '../../messages/usage.js';
import type { Entry } from '../format/journal.js';
import type { Thread } from '../format/thread.js';
import { advance, holdsLease } from '../state/run.js';
import { spend, withRun } from '../state/thread.js';
import type { Snapshot } from '../storage/repository.js';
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
    private readonly events: LeaseEvents,
  ) {
    this.#runId = snapshot.thread.run.id;
    this.#fence = snapshot.thread.run.lease.fence;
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
    const isStillValid = !this.#isLost && this.snapshot.thread.run.lease.until > this.worker.now;
    return isStillValid || this.commit();
  }

  /** The last commit, which applies `leave`. Without that the lease is just no longer renewed. */
  end(leave?: (thread: Thread) => Thread): Promise<boolean> {
    return this.#takeTurn(async () => {
      const isStored = leave !== undefined && (await this.#write(leave));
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

  async #write(leave?: (thread: Thread) => Thread): Promise<boolean> {
    if (this.#isLost || this.#isEnded) return false;
    const { worker, usage } = this;
    const entries = this.#queued.splice(0);
    const { commits } = this.snapshot.thread.run.lease;
    let isStored = false;
    this.usage = NO_USAGE;

    const change = async (thread: Thread): Promise<Thread> => {
      await this.#catchUp(thread);
      const { id, lease } = thread.run;
      const wentThrough = id === this.#runId && lease.fence === this.#fence && lease.commits > commits;
      isStored = wentThrough || holdsLease(thread.run, this.#runId, this.#fence);
      if (wentThrough || !isStored) return thread;
      const run = advance(thread.run, entries, usage, worker.claim().until);
      const advanced = spend(withRun(thread, run), usage.totalTokens, worker.now);
      return leave ? leave(advanced) : advanced;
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
    if (written) this.#adopt(written, leave !== undefined && isStored);
    return isStored && !this.#isLost;
  }

  /** While the lease is held, others may add only the late results of their own calls. */
  async #catchUp(thread: Thread): Promise<void> {
    const known = this.snapshot.thread;
    if (thread === known || !holdsLease(thread.run, this.#runId, this.#fence)) return;
    const entries = await readJournal(this.worker.repository, thread, thread.run, known.run.journal.sealed);
    for (const entry of entries.slice(known.run.journal.tail.length)) {
      if (entry.type === 'late') this.events.onLateResult(entry);
    }
  }

  #adopt(snapshot: Snapshot, isEnding = false): void {
    this.snapshot = snapshot;
    const { run } = snapshot.thread;
    if (isEnding || holdsLease(run, this.#runId, this.#fence)) return;
    this.#lose(run.id !== this.#runId || run.status === 'cancelled');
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
    const { id, run } = this.snapshot.thread;
    if (!this.#isLost && run.lease.until - worker.now <= worker.settings.leaseMs * 0.7) {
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
