import { decode } from '../../functions/kit/durable/format/codec.js';
import { Log } from './log.js';

const EXPECTED_FAILURES = ['no-progress', 'store-unavailable'];

/** Checks that no wake-up, event, queued start or outcome is lost or doubled. */
export class LaterWitness extends Log {
  /** As last stored. */
  thread;
  /** Labels of the starts that got a reply, and of the calls that were approved. */
  readonly accepted = new Set<string>();
  readonly approved = new Set<string>();
  readonly #runOf = new Map<string, string>();
  /** Each detached call as last stored, by its label. */
  readonly #calls = new Map();
  readonly #keyOf = new Map<string, string>();
  readonly #dueAt = new Map<string, number>();

  stored({ document }, instance) {
    this.thread = decode('head', document.payload).thread;
    const { run, calls = [], queue = [], mailbox } = this.thread;
    const runs = [run, ...calls];
    const states = runs.map((each) => `${(each.call?.input ?? each.input.value).label} ${each.status}`);
    this.note(
      'commit',
      `${instance.name}: ${states}; ${queue.length} queued, ${mailbox?.events.length ?? 0} events`,
    );

    const { label } = run.input.value;
    this.require((this.#runOf.get(label) ?? run.id) === run.id, `Doubled: ${label} began two runs`);
    this.#runOf.set(label, run.id);
    for (const call of calls) {
      const { label } = call.call.input;
      this.require((this.#calls.get(label) ?? call).id === call.id, `Doubled: ${label} was detached twice`);
      this.#calls.set(label, call);
    }
    for (const { error } of runs)
      this.require(!error || EXPECTED_FAILURES.includes(error.reason), `A run failed: ${error?.message}`);
  }

  get isAtRest() {
    const { run, calls, queue } = this.thread;
    return ['done', 'failed', 'cancelled'].includes(run.status) && !calls?.length && !queue?.length;
  }

  tookEffect(label: string, key: string) {
    this.note('detached effect', label);
    const isRefund = this.#calls.get(label)?.call.tool === 'refund';
    const earlier = this.#keyOf.get(label);
    this.require(!earlier || (earlier === key && !isRefund), `Doubled: ${label} took effect twice`);
    this.require(!isRefund || this.approved.has(label), `4: no approval covers ${label}`);
    this.#keyOf.set(label, key);
  }

  fellAsleep(label: string, seconds: number) {
    if (!this.#dueAt.has(label)) this.#dueAt.set(label, this.scheduler.now + seconds * 1000);
  }

  woke(label: string) {
    this.note('sleep ended', label);
    this.require(this.scheduler.now >= this.#dueAt.get(label), `Early: ${label} woke before its time`);
  }

  received(label: string, data: unknown, again: unknown) {
    this.note('event taken', label);
    this.require(data === label, `Lost: the wait for ${label} got ${data}`);
    this.require(again === undefined, `Doubled: the event ${label} was taken twice`);
  }

  /** `messages` are the thread's, once it is at rest. */
  checkOutcomes(messages) {
    for (const label of this.accepted) this.require(this.#runOf.has(label), `Lost: ${label} never began`);
    for (const [label, { id, status }] of this.#calls) {
      const outcomes = messages.filter(({ metadata }) => metadata?.callId === id);
      this.require(outcomes.length > 0, `Lost: the outcome of ${label}`);
      this.require(outcomes.length < 2, `Doubled: the outcome of ${label}`);
      const { text } = outcomes[0]?.content[0] ?? {};
      if (text?.includes('in time')) this.note('denied at its deadline', label);
      const isTrue = this.#keyOf.has(label)
        ? text?.includes(`"output":"${label}"`) || text?.includes('Outcome unknown')
        : outcomes[0]?.metadata.isError;
      this.require(isTrue, `6: the history says of ${label}: ${text}`);
      const isFollowed = this.#runOf.has(`after ${label}`);
      this.require(isFollowed || status === 'cancelled', `Lost: the follow-up of ${label}`);
    }
  }
}
