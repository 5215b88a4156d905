import { rekindle } from 'rekindle';
import { expect, test } from 'vitest';
import { countOperations } from '../../support/count-operations.js';
import { documentsOf } from '../../support/documents.js';
import { deploy } from './harness.js';

const storedBytes = async (uid) =>
  (await documentsOf(uid)).reduce((sum, document) => sum + (document.get('payload')?.length ?? 0), 0);

test('approvals with a large schema, answered one by one, write it once', async () => {
  const ai = rekindle();
  const inputJsonSchema = { type: 'object', description: 'd'.repeat(100_000), required: ['n'] };
  const double = ai.dynamicTool({ name: 'double', inputJsonSchema, approval: true }, ({ n }) => 2 * n);
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
  const { user } = await deploy(ai.defineFlow('all', () => Promise.all(numbers.map((n) => double({ n })))));
  let reply = await user.start(null, { requestId: 'r' });
  const { interrupts } = reply;
  expect(await user.start(null, { requestId: 'r' })).toEqual(reply);

  const operations = countOperations();
  const edit = (id, input) => user.resume(reply, { answers: [{ id, approve: true, input }] });
  for (const [n, { id }] of interrupts.entries()) {
    expect(reply.interrupts).toEqual(interrupts.slice(n));
    if (n === 5) await expect(edit(id, {})).rejects.toThrow(/Invalid input for "double"/);
    reply = await edit(id, { n: n + 1 });
  }
  expect(reply.output).toEqual(numbers.map((n) => 2 * (n + 1)));
  expect(operations.now().bytesWritten).toBeLessThan(300_000);
  expect(await storedBytes(user.uid)).toBeLessThan(150_000);
});

test('a head in parts leaves none behind when it is written again, and can be read meanwhile', async () => {
  const { user } = await deploy(rekindle().defineFlow('bulky', () => 'x'.repeat(1_000_000)));
  const done = await user.start();
  const before = (await documentsOf(user.uid)).length;
  const rename = (title) => user.send({ op: 'rename', threadId: done.threadId, title });
  const [read] = await Promise.all([user.get(done), ...['a', 'b', 'c'].map(rename), user.get(done)]);
  expect(read.output === done.output).toBe(true);
  expect(await documentsOf(user.uid)).toHaveLength(before);
});
