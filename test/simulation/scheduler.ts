import type { Clock } from '../../functions/kit/common/clock.js';

/** Where one request or task is served. */
export interface Instance {
  name: string;
  isDead: boolean;
  frozenUntil: number;
  /** On a cold instance, when each module that it has asked for will have loaded. */
  coldModules?: Map<string, Promise<void>>;
}

interface Event {
  at: number;
  instance?: Instance;
  happen?: () => void;
}

/** Simulated time and chance. Events happen one at a time, in an order that the seed alone decides. */
export class Scheduler {
  /** The one whose events are happening. */
  static playing: Scheduler;
  now = Date.UTC(2030, 0, 1);
  /** The instance whose code is running. */
  current?: Instance;
  /** Latest first. */
  #events: Event[] = [];
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** A Weyl sequence through MurmurHash3's finaliser, so that neighbouring seeds share nothing. */
  random = () => {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };

  chance = (probability: number) => this.random() < probability;
  pick = <T>(choices: T[]): T => choices[Math.floor(this.random() * choices.length)];
  /** Spread evenly over orders of magnitude, so that both races and long waits are common. */
  duration = (longestMs: number) => Math.floor(longestMs ** this.random());

  after(ms: number, happen: () => void, instance?: Instance) {
    const event: Event = { at: this.now + Math.max(ms, 0), instance, happen };
    this.#insert(event);
    return () => {
      event.happen = undefined;
    };
  }

  /** Never resolves on an instance that dies meanwhile. */
  wait = (ms: number, instance = this.current) =>
    new Promise<void>((resolve) => this.after(ms, resolve, instance));

  clockOf(instance: Instance, skewMs: number): Clock {
    return {
      now: () => this.now + skewMs,
      after: (ms, callback) => this.after(ms, callback, instance),
      tick: () => this.wait(0, instance),
    };
  }

  /** Runs until nothing is left to happen. */
  async run(afterEach: () => void) {
    Scheduler.playing = this;
    for (let event = this.#events.pop(); event; event = this.#events.pop()) {
      const { instance, happen } = event;
      if (!happen || instance?.isDead) continue;
      if (instance && instance.frozenUntil > event.at) {
        event.at = instance.frozenUntil;
        this.#insert(event);
        continue;
      }
      this.now = event.at;
      this.current = instance;
      happen();
      await new Promise(setImmediate);
      afterEach();
    }
  }

  #insert(event: Event) {
    this.#events.splice(this.#events.findLastIndex(({ at }) => at > event.at) + 1, 0, event);
  }
}
