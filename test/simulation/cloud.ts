import { readOptions, type Settings, type Task } from '../../functions/kit/durable/settings.js';
import { MemoryStore } from '../../functions/kit/durable/storage/memory-store.js';
import { runTask } from '../../functions/kit/durable/worker/run-task.js';
import { deploy } from './app.js';
import type { Instance, Scheduler } from './scheduler.js';
import type { Witness } from './witness.js';

const TIMEOUT_SECONDS = 60;

/** Cloud Functions, Cloud Tasks and Firestore at their worst, until `isTroubled` is turned off. */
export class Cloud {
  isTroubled = true;
  readonly hasTasks: boolean;
  readonly #store = new MemoryStore();
  readonly #faultRate: number;
  readonly #longestSkewMs: number;
  readonly #options;
  #version = 0;
  #flow;
  #instances = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly witness: Witness,
  ) {
    this.hasTasks = scheduler.chance(0.7);
    this.#faultRate = scheduler.pick([0, 0.01, 0.03, 0.08]);
    this.#longestSkewMs = scheduler.pick([0, 0, 0, 3000]);
    const hooks = scheduler.chance(0.3) && {
      onInterrupt: ({ interrupt }) => witness.heardOf([interrupt]),
      onFinish: ({ runId }) => witness.finishHookCalled(runId),
    };
    witness.expectsHooks = this.hasTasks && Boolean(hooks);
    this.#options = readOptions({ leaseSeconds: scheduler.pick([6, 20]), ...hooks });
    this.deploy();
  }

  /** A new version of the tools that need approval. Requests under way keep the old one. */
  deploy() {
    this.#flow = deploy(++this.#version, this.scheduler, this.witness, () => this.isTroubled).definition;
  }

  /** Runs `handle` on a new instance. Gives its value or error, or nothing if the instance died first. */
  serve(handle: (settings: Settings) => Promise<unknown>): Promise<{ value?; error? }> {
    const { scheduler } = this;
    const name = `instance ${++this.#instances}`;
    const instance = { name, isDead: false, frozenUntil: 0, version: this.#version };
    const settings: Settings = {
      ...this.#options,
      flow: this.#flow,
      store: this.#storeOf(instance),
      clock: scheduler.clockOf(instance, Math.floor(scheduler.random() * this.#longestSkewMs)),
      timeoutSeconds: TIMEOUT_SECONDS,
      tasks: this.hasTasks ? { timeoutSeconds: TIMEOUT_SECONDS, enqueue: this.#enqueue } : undefined,
    };
    return new Promise((resolve) => {
      scheduler.after(TIMEOUT_SECONDS * 1000, () => {
        instance.isDead = true;
        resolve({});
      });
      const run = () =>
        handle(settings).then(
          (value) => resolve({ value }),
          (error) => resolve({ error }),
        );
      scheduler.after(scheduler.duration(50), run, instance);
    });
  }

  #fails = () => this.isTroubled && this.scheduler.chance(this.#faultRate);

  #maybeStrike(instance: Instance) {
    const { scheduler, witness } = this;
    if (!this.#fails()) return;
    scheduler.after(scheduler.duration(5000) - 1, () => {
      if (scheduler.chance(0.5)) instance.isDead = true;
      else instance.frozenUntil = scheduler.now + scheduler.random() * 45_000;
      witness.note(instance.isDead ? 'crash' : 'freeze', instance.name);
    });
  }

  #enqueue = async (task: Task) => {
    const deliver = async () => {
      const { value } = await this.serve((settings) => runTask(settings, task).then(() => true));
      if (!value || this.#fails()) this.scheduler.after(1000, deliver);
    };
    this.scheduler.after(task.notBefore - this.scheduler.now + this.scheduler.duration(1000), deliver);
    await this.scheduler.wait(this.scheduler.duration(100));
  };

  #storeOf(instance: Instance & { version: number }) {
    const { scheduler, witness } = this;
    const latency = () => scheduler.duration(this.#fails() ? 30_000 : 60);
    // Once sent, a request reaches the store whatever becomes of its sender.
    const send = (apply, delayMs = latency()) =>
      new Promise((resolve) => scheduler.after(delayMs, () => resolve(apply())));
    const overNetwork =
      (operation) =>
      async (...input) => {
        this.#maybeStrike(instance);
        const outcome = await send(() => operation(...input)).then(
          (value) => () => value,
          (error) => () => Promise.reject(error),
        );
        await scheduler.wait(latency(), instance);
        if (this.#fails()) throw new Error('The reply was lost.');
        return outcome();
      };

    const apply = async (uid, change) => {
      const committed = await this.#store.commit(uid, change);
      if (committed && change.head) witness.stored(change.head, instance);
      return committed;
    };
    const commit = async (uid, change) => {
      if (!this.#fails()) return apply(uid, change);
      const fault = scheduler.pick(['dropped', 'stored and failed', 'stored and refused', 'stored later']);
      witness.note(`commit ${fault}`, instance.name);
      if (fault === 'stored later') void send(() => apply(uid, change), scheduler.duration(5000));
      else if (fault !== 'dropped') await apply(uid, change);
      if (fault !== 'stored and refused') throw new Error('The commit failed.');
    };
    const others = ['readHead', 'readSegments', 'readBudget', 'tokensSpent', 'keep', 'remove', 'list'];
    return Object.fromEntries([
      ['commit', overNetwork(commit)],
      ...others.map((name) => [name, overNetwork(this.#store[name].bind(this.#store))]),
    ]);
  }
}
