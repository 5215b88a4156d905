import { log, withLogFields } from '../../common/log.js';
import { markFailed, traced } from '../../common/trace.js';
import type { ThreadHistory } from '../../steps/step-runner.js';
import type { Entry } from '../format/journal.js';
import type { Thread } from '../format/thread.js';
import { Pass } from '../replay/pass.js';
import type { RunHost } from '../replay/run-host.js';
import { runPass } from '../replay/run-pass.js';
import { totalOf } from '../state/log.js';
import { isLastTry, record } from '../state/run.js';
import { resultGate } from '../state/size.js';
import { withRun } from '../state/thread.js';
import { openHistory } from '../storage/history.js';
import type { Snapshot } from '../storage/repository.js';
import { readJournal } from '../storage/segments.js';
import type { TokenCount } from './budget.js';
import { LeaseHolder } from './lease-holder.js';
import { leaveRun } from './leave-run.js';
import { leaveLostRun } from './lost-run.js';
import { TokenMeter } from './token-meter.js';
import type { Worker } from './worker.js';

/** What a start has read already, while it claimed the run. */
export interface Preloaded {
  tokens?: TokenCount;
  history?: Promise<ThreadHistory>;
}

type WorkOptions = Preloaded & Pick<RunHost, 'send'>;

/** Advances a run whose lease this worker holds. Gives the thread as it left it, or undefined if it lost the run. */
export function work(
  worker: Worker,
  snapshot: Snapshot,
  options: WorkOptions = {},
): Promise<Snapshot | undefined> {
  const { id: threadId, flow, run } = snapshot.thread;
  const attributes = {
    'gen_ai.agent.name': flow,
    'gen_ai.conversation.id': threadId,
    'rekindle.run.id': run.id,
  };
  return withLogFields({ uid: worker.uid, flow, threadId, runId: run.id }, () =>
    traced('invoke_agent', flow, attributes, async (span) => {
      const left = await workUntilStop(worker, snapshot, options);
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
  worker: Worker,
  snapshot: Snapshot,
  { send, ...preloaded }: WorkOptions,
): Promise<Snapshot | undefined> {
  const { thread } = snapshot;
  const { settings, time } = worker;
  const hadFullTime = worker.timeLeft > time.allowedMs * 0.75;
  const [entries, history] = await Promise.all([
    snapshot.journal ?? worker.repository.withRetries(() => readJournal(worker.repository, thread)),
    preloaded.history ?? openHistory(worker.repository, thread, worker.settings.flow.historyTokens),
  ]);

  const lease = new LeaseHolder(worker, snapshot, {
    onLost: (isCancelled) => (isCancelled ? pass.cancel() : pass.halt({ type: 'lease-lost' })),
    onLateResult: (entry) => pass.records.apply(entry),
  });
  const meter = new TokenMeter(worker, thread.run, preloaded.tokens);
  const pass: Pass = new Pass({ ...hostOf(worker, lease, meter, history), send }, entries);
  const result = await runPass(settings.flow, pass, thread.run.caller);
  settings.prefetch?.end();

  if (settings.onInterrupt || settings.onFinish) await worker.watchdog.arm(thread.id);
  if (!(await lease.end(leaveRun(worker, pass, result, hadFullTime)))) {
    await leaveLostRun(worker, thread, lease);
    return undefined;
  }
  if (result.type === 'out-of-time') await worker.watchdog.enqueue(thread.id, worker.now);
  return lease.snapshot;
}

function hostOf(worker: Worker, lease: LeaseHolder, meter: TokenMeter, history: ThreadHistory): RunHost {
  const { id: threadId, run } = lease.snapshot.thread;
  const { clock, limits } = worker.settings;
  return {
    threadId,
    strict: worker.settings.strict,
    runId: run.id,
    isLastTry: isLastTry(run),
    clock,
    time: worker.time,
    maxResultBytes: limits.maxResultBytes,
    history,
    admitResult: resultGate(limits, () => totalOf(lease.snapshot.thread.run.journal)),
    add: (entry) => lease.add(entry),
    commit: () => lease.commit(),
    async commitBeforeEffect() {
      worker.settings.prefetch?.forget();
      await worker.watchdog.arm(threadId);
      return lease.commitAndConfirm();
    },
    commitLate: (entry) => commitLate(worker, threadId, run.id, entry),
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

async function commitLate(worker: Worker, threadId: string, runId: string, entry: Entry): Promise<void> {
  const isWanted = ({ run }: Thread): boolean => run.id === runId && run.status !== 'done';
  try {
    await worker.repository.update(threadId, (thread) =>
      isWanted(thread) ? withRun(thread, record(thread.run, [entry])) : thread,
    );
  } catch {
    log('WARNING', "A call's result could not be recorded.", { step: entry.key });
  }
}
