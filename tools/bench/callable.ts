import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { ANSWER, ONE_ROUND } from './contenders/contender.js';
import { type Emulated, withFirestore } from './emulated.js';
import type { Usage } from './probes/callable.js';
import { asDeployed, asInstalled, type Bench, launch, nextMessage } from './processes.js';
import { printRatios, type Row, record, rowsOf } from './table.js';
import { startToolApi } from './tool-api.js';

const PROCESSES = { full: 3, quick: 1 };
const WARM_UP_ROUNDS = { full: 25, quick: 10 };
const ROUNDS = { full: 15, quick: 5 };
/** Each makes one request in a round, and all at once, as on a busy instance. */
const USERS = 10;

interface Instance {
  row: Row;
  child: ChildProcess;
  url: string;
}

/** A whole request to a callable on the Firestore emulator: sign-in, the user's tools, one tool round, and the chat stored. */
export async function compareCallables(bench: Bench): Promise<void> {
  const rows = rowsOf({
    'Hand-written callable': await asDeployed('callables/hand-written.ts', ['express']),
    'Rekindle, onCallFlow': await asDeployed('callables/rekindle.ts', ['express']),
    ...(bench.length === 'full' && { 'Genkit in a callable': await asInstalled('callables/genkit.ts') }),
  });
  const seen = { toolCalls: 0 };
  const api = await startToolApi((_request, response) => {
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ open: ++seen.toolCalls, items: ['a', 'b'] }));
  });
  await withFirestore({ ...bench.env, TOOL_HOST: api.host }, async (emulated) => {
    const newUsers = (): Promise<string[]> => storeUsers(emulated, bench, api.host);
    async function cpuOfRound({ child, url }: Instance, uids: string[]): Promise<number> {
      const [cpuBefore, callsBefore] = [await cpuOf(child), seen.toolCalls];
      const replies = await Promise.all(uids.map((uid) => emulated.wireClient(url, uid).start(ONE_ROUND)));
      if (replies.some(({ output }) => output !== ANSWER) || seen.toolCalls - callsBefore !== uids.length) {
        throw new Error(`The work was not done: ${JSON.stringify(replies[0])}`);
      }
      return ((await cpuOf(child)) - cpuBefore) / uids.length;
    }
    for (let left = PROCESSES[bench.length]; left > 0; left--) {
      await measure(rows, bench, emulated, newUsers, cpuOfRound);
    }
  }).finally(api.close);
  printRatios(rows);
}

async function cpuOf(child: ChildProcess): Promise<number> {
  return (await nextMessage<Usage>(child, 'usage')).cpuMs;
}

async function measure(
  rows: Row[],
  { length }: Bench,
  { env }: Emulated,
  newUsers: () => Promise<string[]>,
  cpuOfRound: (instance: Instance, uids: string[]) => Promise<number>,
): Promise<void> {
  const instances: Instance[] = [];
  for (const row of rows) {
    const child = launch(row.file, env);
    const instance = { row, child, url: await nextMessage<string>(child) };
    instances.push(instance);
    await cpuOfRound(instance, (await newUsers()).slice(0, 1));
    const { cpuMs, rssMb } = await nextMessage<Usage>(child, 'usage');
    record(row, 'Cold start: CPU, ms', cpuMs);
    record(row, 'Memory then, MiB', rssMb);
  }
  const totals = instances.map(() => ({ first: 0, later: 0 }));
  for (let round = -WARM_UP_ROUNDS[length]; round < ROUNDS[length]; round++) {
    for (const [index, total] of totals.entries()) {
      const uids = await newUsers();
      for (const visit of ['first', 'later'] as const) {
        const cpuMs = await cpuOfRound(instances[index] as Instance, uids);
        if (round >= 0) total[visit] += cpuMs / ROUNDS[length];
      }
    }
  }
  for (const [index, { first, later }] of totals.entries()) {
    const { row, child } = instances[index] as Instance;
    child.kill();
    record(row, "CPU, a user's first request, ms", first);
    record(row, 'CPU, their next, ms', later);
  }
}

async function storeUsers({ db }: Emulated, { definitions }: Bench, host: string): Promise<string[]> {
  const uids = Array.from({ length: USERS }, () => randomUUID());
  const batch = db.batch();
  for (const uid of uids) {
    for (const { name, description, inputSchema } of definitions) {
      batch.set(db.doc(`rekindleUsers/${uid}/rekindleTools/${name}`), {
        kind: 'http',
        description,
        inputSchema: JSON.stringify(inputSchema),
        request: { method: 'GET', url: `http://${host}/${name}` },
      });
    }
  }
  await batch.commit();
  return uids;
}
