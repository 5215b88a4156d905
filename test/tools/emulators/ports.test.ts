import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { choosePorts, LOOPBACK } from '../../../tools/emulators/ports.js';

test('a chosen port is given to nobody else before its emulator binds it', async () => {
  // So many that, by chance alone, some would be chosen twice.
  const choices = await Promise.all(Array.from({ length: 400 }, () => choosePorts(['port'])));
  const ports = choices.map(({ port }) => port);

  expect(new Set(ports).size).toBe(ports.length);
  expect(Math.max(...ports)).toBeLessThan(32_768);
});

test('a chosen port can be asked for and bound, and is then refused', async () => {
  const chosen = await choosePorts(['auth']);
  expect(await choosePorts(['auth'], chosen)).toEqual(chosen);
  await expect(choosePorts(['auth', 'hub'], { ...chosen, hub: chosen.auth })).rejects.toThrow(
    '(hub) is in use',
  );

  const server = createServer().listen(chosen.auth, LOOPBACK);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  await expect(choosePorts(['auth'], chosen)).rejects.toThrow(`Port ${chosen.auth} (auth) is in use`);
});
