import { logException } from '../../common/log.js';
import type { Thread } from '../format/thread.js';
import type { Settings, Task } from '../settings.js';

/** Firestore's client sends a commit again for up to 600 s, and gives the last try 60. */
const LONGEST_COMMIT_MS = 660_000;

/**
 * The tasks that one worker sets, so that its work is finished even if its instance dies. A task is set
 * before the commit that it covers: the other way round, a crash between the two would leave a run
 * that nobody looks at again.
 */
export class Watchdog {
  #armed?: Promise<void>;

  constructor(
    private readonly settings: Settings,
    private readonly worker: { id: string; uid: string; deadline: number },
  ) {}

  /** Sets a task, once, that takes over the run whose lease this worker holds. */
  arm(threadId: string): Promise<void> {
    this.#armed ??= this.enqueue(threadId, this.#leaseEnd);
    return this.#armed;
  }

  /** Arms ahead of each attempt to claim `thread`'s run. */
  watchClaim(thread: Thread): Promise<void> {
    this.#armed = this.watchCommit(thread);
    return this.#armed;
  }

  /** Sets a task ahead of a commit to `thread` that leaves work to do. It outwaits a commit that is held up. */
  watchCommit({ id, updatedAt }: Thread): Promise<void> {
    const pending = { updatedAt, until: this.worker.deadline + LONGEST_COMMIT_MS };
    return this.enqueue(id, this.#leaseEnd, pending);
  }

  /** Never rejects: without tasks, a client's `resume` still carries the run on. */
  async enqueue(threadId: string, notBefore: number, pending?: Task['pending']): Promise<void> {
    const { tasks, flow } = this.settings;
    const { id: worker, uid } = this.worker;
    try {
      await tasks?.enqueue({ flow: flow.name, uid, threadId, worker, notBefore, pending });
    } catch (error) {
      logException(
        'A task could not be enqueued. Check the Cloud Tasks roles of the service account.',
        error,
      );
    }
  }

  get #leaseEnd(): number {
    return this.settings.clock.now() + this.settings.leaseMs;
  }
}
