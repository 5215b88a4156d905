import { RekindleError, STATUSES, statusToCode } from '../../common/errors.js';
import { randomId } from '../../common/ids.js';
import { withoutUndefined } from '../../common/json.js';
import { log, logException, withLogFields } from '../../common/log.js';
import { markFailed, traced } from '../../common/trace.js';
import type { RunError } from '../../protocol/index.js';
import type { ThreadHistory } from '../../steps/step-runner.js';
import type { Entry } from '../format/journal.js';
import { runNumberOf, type Thread } from '../format/thread.js';
import { Execution } from '../replay/pass.js';
import type { RunHost, Stop } from '../replay/run-host.js';
import { execute } from '../replay/run-pass.js';
import { transcript } from '../state/transcript.js';
import { type Ending, record } from '../state/transitions.js';
import { openHistory } from '../storage/history.js';
import { type Snapshot, updateThread } from '../storage/repository.js';
import { readJournal } from '../storage/segments.js';
import { detachTokens, type TokenCount, TokenMeter } from './budget.js';
import { LeaseHolder } from './lease-holder.js';
import type { Visit } from './worker.js';

/** What a start has read already, while it claimed the run. */
export interface HeadStart {
  tokens?: TokenCount;
  history?: Promise<ThreadHistory>;
}

/** Advances a run whose lease this visit holds. Gives the thread as it left it, or undefined if it lost the run. */
export function work(
  visit: Visit,
  snapshot: Snapshot,
  headStart: HeadStart = {},
): Promise<Snapshot | undefined> {
  const { id: threadId, flow, run } = snapshot.thread;
  const attributes = {
    'gen_ai.agent.name': flow,
    'gen_ai.conversation.id': threadId,
    'rekindle.run.id': run.id,
  };
  return withLogFields({ uid: visit.uid, flow, threadId, runId: run.id }, () =>
    traced('invoke_agent', flow, attributes, async (span) => {
      const left = await workUntilStop(visit, snapshot, headStart);
      const { status = 'lost', error, usage } = left?.thread.run ?? {};
      if (error) markFailed(span, error.reason);
      log(error ? 'WARNING' : 'INFO', 'A worker stopped.', {
        status,
        reason: error?.reason,
        tokens: usage?.totalTokens,
      });
      return left;
    }),
  );
}

async function workUntilStop(
  visit: Visit,
  snapshot: Snapshot,
  headStart: HeadStart,
): Promise<Snapshot | undefined> {
  const { thread } = snapshot;
  const { settings, time } = visit;
  const hadFullTime = visit.timeLeft > time.allowedMs * 0.75;
  const [entries, history] = await Promise.all([
    visit.persist(() => readJournal(visit, thread)),
    headStart.history ?? openHistory(visit, thread),
  ]);

  const lease = new LeaseHolder(visit, snapshot, {
    onLost: (isCancelled) => (isCancelled ? execution.cancel() : execution.halt({ type: 'lost' })),
    onLateResult: (entry) => execution.records.apply(entry),
  });
  const meter = new TokenMeter(visit, thread.run, headStart.tokens);
  const execution: Execution = new Execution(hostOf(visit, lease, meter, history), entries);
  const stop = await execute(settings.flow, execution, thread.run.caller);
  settings.prefetch?.end();

  if (settings.onInterrupt || settings.onFinish) await visit.setWatchdog(thread.id);
  if (!(await lease.end(toEnding(visit, execution, stop, hadFullTime)))) {
    await chargeLostTokens(visit, lease.usage.totalTokens);
    return undefined;
  }
  if (stop.type === 'out-of-time') await visit.enqueue(thread.id, visit.now);
  return lease.snapshot;
}

function hostOf(visit: Visit, lease: LeaseHolder, meter: TokenMeter, history: ThreadHistory): RunHost {
  const { id: threadId, run } = lease.snapshot.thread;
  const { clock, limits } = visit.settings;
  return {
    runId: run.id,
    clock,
    time: visit.time,
    maxResultBytes: limits.maxResultBytes,
    history,
    send: visit.send,
    add: (entry) => lease.add(entry),
    commit: () => lease.commit(),
    async commitBeforeEffect() {
      visit.settings.prefetch?.forget();
      await visit.setWatchdog(threadId);
      // A process that was frozen just after its commit must not act on it.
      return (await lease.commit()) && (lease.isValid || lease.commit());
    },
    commitLate: (entry) => commitLate(visit, threadId, run.id, entry),
    beforeModelCall() {
      // A chain of model calls has no other commits, and a crash should not cost them all.
      if (lease.hasQueuedResult) void lease.commit();
      return meter.check(lease.usage.totalTokens);
    },
    spend(usage) {
      lease.spend(usage);
      meter.spend(usage.totalTokens);
    },
  };
}

async function commitLate(visit: Visit, threadId: string, runId: string, entry: Entry): Promise<void> {
  const isWanted = ({ run }: Thread): boolean => run.id === runId && run.status !== 'done';
  try {
    await updateThread(visit, threadId, (thread) => (isWanted(thread) ? record(thread, [entry]) : thread));
  } catch {
    log('WARNING', "A call's result could not be recorded.", { step: entry.key });
  }
}

/** Otherwise cancelling each run just before its end would be a way around the budget. */
async function chargeLostTokens(visit: Visit, tokens: number): Promise<void> {
  const charge = async (): Promise<unknown> => {
    const budget = await detachTokens(visit, tokens);
    return budget ? visit.settings.store.commit(visit.uid, { budget }) : true;
  };
  await visit.persist(charge).catch(() => log('WARNING', 'Tokens could not be counted.', { tokens }));
}

function toEnding(
  visit: Visit,
  { host, records }: Execution,
  stop: Stop,
  hadFullTime: boolean,
): Ending | undefined {
  switch (stop.type) {
    case 'lost':
      return undefined;
    case 'done':
      return { ...stop, messages: transcript(records, true) };
    case 'out-of-time':
      return { ...stop, hadFullTime };
    case 'failed':
      return { type: 'failed', error: toRunError(stop.error) };
    case 'paused': {
      const expiresAt = visit.now + visit.settings.interruptTtlMs;
      const interrupts = stop.askings.map((asking) => ({
        ...asking,
        id: `${runNumberOf(host.runId)}-${randomId()}`,
        expiresAt,
      }));
      return { type: 'paused', interrupts };
    }
  }
}

function toRunError(error: unknown): RunError {
  if (error instanceof RekindleError) {
    const { status, reason, message, retryable, retryAfterSeconds } = error;
    return withoutUndefined({ status, reason, message, retryable, retryAfterSeconds });
  }
  // Firebase's HttpsError is also written for the client's eyes.
  const isHttpsError = error instanceof Error && 'httpErrorCode' in error && 'code' in error;
  const status = isHttpsError && STATUSES.find((each) => statusToCode(each) === error.code);
  if (status) return toRunError(new RekindleError({ status, message: error.message }));
  logException('A flow threw.', error);
  return {
    status: 'INTERNAL',
    reason: 'internal',
    message: 'The flow failed. The cause has been logged.',
    retryable: false,
  };
}
