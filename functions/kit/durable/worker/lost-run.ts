import { log } from '../../common/log.js';
import type { Entry } from '../format/journal.js';
import type { Run, Thread } from '../format/thread.js';
import { advance } from '../state/run.js';
import { spend, withRun } from '../state/thread.js';
import { orphanTokens } from './budget.js';
import type { LeaseHolder } from './lease-holder.js';
import type { Worker } from './worker.js';

/**
 * Settles up for a worker that could not make its last commit to the run that it had `claimed`. Its tokens
 * always count: otherwise cancelling each run just before its end would be a way around the budget.
 */
export async function leaveLostRun(worker: Worker, claimed: Run, lease: LeaseHolder): Promise<void> {
  if (await addToCancelled(worker, claimed, lease).catch(() => false)) return;
  const tokens = lease.usage.totalTokens;
  const charge = async (): Promise<unknown> => {
    const budget = await orphanTokens(worker, tokens);
    return budget ? worker.settings.store.commit(worker.uid, { budget }) : true;
  };
  await worker.repository
    .withRetries(charge)
    .catch(() => log('WARNING', 'Tokens could not be counted.', { tokens }));
}

/** Until another run begins, a cancelled one takes what its last worker said and spent. False if it did not. */
async function addToCancelled(worker: Worker, claimed: Run, lease: LeaseHolder): Promise<boolean> {
  const { snapshot, usage, unstored } = lease;
  const isCancelled = ({ run }: Thread): boolean =>
    run.status === 'cancelled' && run.id === claimed.id && run.lease.fence === claimed.lease.fence;
  const entries = unstored.filter(isConversation);
  if (!isCancelled(snapshot.thread) || (entries.length === 0 && usage.totalTokens === 0)) return false;

  const { commits, until } = snapshot.thread.run.lease;
  const { thread } = await worker.repository.update(snapshot, (thread) =>
    isCancelled(thread) && thread.run.lease.commits === commits
      ? spend(withRun(thread, advance(thread.run, entries, usage, until)), usage.totalTokens, worker.now)
      : thread,
  );
  return isCancelled(thread);
}

/** Not a call's start, which never came about, or its result, which is stored as a late one. */
function isConversation(entry: Entry): boolean {
  return entry.type === 'ended'
    ? entry.result.turn !== undefined
    : entry.type === 'noted' || entry.type === 'reached';
}
