import { serveClient } from '../../functions/kit/durable/operations/serve.js';
import { createThreads } from '../../functions/kit/durable/operations/server.js';
import { Cloud } from './cloud.js';
import { DETACHED_TOOLS, deployLater, type LaterPlan } from './later-app.js';
import { LaterWitness } from './later-witness.js';
import { Scheduler } from './scheduler.js';

const uid = 'user';
const DAY_SECONDS = 86_400;
const TROUBLE_MS = 200_000;
const EXPECTED_REFUSALS = ['thread-busy', 'already-answered', 'interrupt-closed', 'store-unavailable'];

/** Plays one thread with sleeps, events, deadlines, queued starts and detached calls. */
export async function playLater(seed: number) {
  const scheduler = new Scheduler(seed);
  const { chance, pick, duration } = scheduler;
  const witness = new LaterWitness(scheduler);
  const flow = deployLater(scheduler, witness);
  const cloud = new Cloud(scheduler, witness, {
    hasTasks: chance(0.85),
    losesATask: chance(0.15),
    faultRate: pick([0, 0.01, 0.04]),
    longestSkewMs: 0,
    freezes: true,
    timeoutSeconds: 60,
    options: {
      leaseSeconds: pick([6, 20]),
      threadTtlSeconds: 1000 * DAY_SECONDS,
      followUp: ({ input }): LaterPlan => ({ label: `after ${input.label}`, calls: [] }),
    },
    build: () => () => flow,
  });
  let threadId: string;

  /** Sends a request until it is answered or refused for good. */
  async function ask(what: string, detail: string, handle) {
    for (;;) {
      witness.note(what, detail);
      const { value, error } = await cloud.serve((settings) =>
        handle(
          createThreads((_uid, serve) => serve(settings)),
          (request) => serveClient(settings, request, { auth: { uid } }),
        ),
      );
      if (error) witness.require(EXPECTED_REFUSALS.includes(error.reason), `${what} threw ${error.stack}`);
      if (value || (error && error.reason !== 'store-unavailable')) return value;
    }
  }
  const soon = (longestMs: number, act: () => unknown) => scheduler.after(duration(longestMs), act);
  function perhapsTwice(act: () => unknown) {
    if (chance(0.4)) soon(30_000, act);
    return act();
  }

  const sendEvent = (label: string) =>
    ask('send', label, (server) => server.send({ uid, threadId, event: label, data: label, key: label }));

  async function start(label: string) {
    const calls = Array.from({ length: pick([0, 1, 1, 2]) }, (_, at) => ({
      name: pick(DETACHED_TOOLS),
      input: { label: `${label}.${at}`, seconds: pick([1, 30, 100, 40 * DAY_SECONDS]) },
    }));
    const input: LaterPlan = { label, calls, waitsFor: pick([undefined, undefined, 'sleep', 'event']) };
    const fields = { input, threadId, requestId: label, background: chance(0.2) };
    const byServer = chance(0.7);
    const events = calls.filter(({ name }) => name === 'job').map((call) => call.input.label);
    if (input.waitsFor === 'event') events.push(label);
    const sendEvents = () => {
      for (const event of events) soon(100_000, () => perhapsTwice(() => sendEvent(event)));
    };

    if (fields.threadId) sendEvents();
    const reply = await perhapsTwice(() =>
      ask(byServer ? 'server start' : 'start', JSON.stringify(input), (server, client) =>
        byServer ? server.start({ uid, ...fields }) : client({ op: 'start', ...fields }),
      ),
    );
    threadId ??= reply.threadId;
    if (!fields.threadId) sendEvents();
    if (reply) witness.accepted.add(label);
    if (reply?.queued) witness.note('start queued');
  }

  /** A manager looks at the thread, and approves a refund, cancels a call or does nothing. */
  async function manage() {
    const { interrupts, detached = [] } = await ask('get', '', (server) => server.get({ uid, threadId }));
    const interrupt = pick(interrupts.filter(({ kind }) => kind === 'approval'));
    if (interrupt && chance(0.7)) {
      witness.approved.add(interrupt.input.label);
      const answers = [{ id: interrupt.id, approve: true }];
      await perhapsTwice(() =>
        ask('approve', interrupt.input.label, (server) => server.resume({ uid, threadId, answers })),
      );
    } else if (detached.length > 0 && chance(0.3)) {
      const { id: callId, input } = pick(detached);
      await ask('cancel', input.label, (_server, client) => client({ op: 'cancel', threadId, callId }));
    }
  }

  /** Without the task that was due, a `resume` must do all that it would have. */
  async function resumeUntilAtRest() {
    for (let requests = 0; requests < 40 && !witness.isAtRest; requests++) {
      const reply = await ask('resume', '', (_server, client) => client({ op: 'resume', threadId }));
      const waits = [reply, ...(reply.detached ?? [])].flatMap((each) => each.waits ?? []);
      const times = [
        ...waits.map(({ until }) => until),
        ...reply.interrupts.map(({ expiresAt }) => expiresAt),
      ];
      const dueAt = Math.min(...times.filter(Boolean).map(Date.parse));
      await scheduler.wait(Number.isFinite(dueAt) ? dueAt - scheduler.now : 1000, null);
    }
    witness.require(witness.isAtRest, 'Lost: no resume brings the thread to rest');
    witness.checkOutcomes((await ask('get', '', (server) => server.get({ uid, threadId }))).messages);
  }

  const result = await witness.watch(async (settle) => {
    scheduler.after(TROUBLE_MS, () => {
      cloud.isTroubled = false;
    });
    const begun = start('plan1').then(() => {
      for (const label of ['plan2', 'plan3'].slice(pick([0, 1]))) soon(60_000, () => start(label));
      for (let looks = 0; looks < 2; looks++) scheduler.after(scheduler.random() * 120_000, manage);
    });
    await settle();
    await begun;
    if (cloud.hasTasks && !cloud.hasLostATask)
      witness.require(witness.isAtRest, 'Lost: no task woke the thread');

    const ended = resumeUntilAtRest();
    await settle();
    await ended;
  });
  return { seed, ...result };
}
