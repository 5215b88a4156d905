import { deploy } from './app.js';
import { Cloud } from './cloud.js';
import { playLater } from './later.js';
import { Scheduler } from './scheduler.js';
import { User } from './user.js';
import { Witness } from './witness.js';

const TROUBLE_MS = 120_000;

/** Plays the schedule that `seed` stands for, up to the first event that breaks a guarantee. */
export const play = (seed: number) => (seed % 4 === 0 ? playLater(seed) : playRuns(seed));

/** Runs that race each other, with approvals, cancels and deploys. */
async function playRuns(seed: number) {
  const scheduler = new Scheduler(seed);
  const { chance, pick } = scheduler;
  const witness = new Witness(scheduler);
  const hooks = chance(0.3) && {
    onInterrupt: ({ interrupt }) => witness.heardOf([interrupt]),
    onFinish: ({ runId }) => witness.finishHookCalled(runId),
  };
  const cloud = new Cloud(scheduler, witness, {
    hasTasks: chance(0.7),
    faultRate: pick([0, 0.01, 0.03, 0.08]),
    longestSkewMs: pick([0, 0, 0, 3000]),
    freezes: true,
    timeoutSeconds: 60,
    options: { leaseSeconds: pick([6, 20]), ...hooks },
    build(version) {
      const flow = deploy(version, scheduler, witness, () => cloud.isTroubled);
      return () => flow;
    },
  });
  witness.expectsHooks = cloud.hasTasks && Boolean(hooks);
  const user = new User(scheduler, cloud, witness);

  const result = await witness.watch(async (settle) => {
    for (let actions = 0, at = 0; actions < 6; actions++, at += 100 + scheduler.duration(30_000)) {
      scheduler.after(at, () => user.act());
    }
    scheduler.after(TROUBLE_MS, () => {
      cloud.isTroubled = false;
    });
    await settle();
    if (cloud.hasTasks) witness.checkNothingIsStuck();

    const finished = Promise.all([...witness.threads.keys()].map((threadId) => user.finish(threadId)));
    await settle();
    witness.checkHistory((await finished).flat());
  });
  return { seed, ...result };
}
