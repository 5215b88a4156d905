import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { Build, ConsoleApi } from './api.js';

/** Lets pages wait for the app's next build. */
export function builds(): Pick<ConsoleApi, 'nextBuild'> & { announce(error?: string): void } {
  const events = new EventEmitter().setMaxListeners(0);
  let latest: Build = { id: randomUUID() };
  return {
    async nextBuild(knownId) {
      if (knownId === latest.id) await once(events, 'build');
      return latest;
    },
    announce(error) {
      latest = { id: randomUUID(), error };
      events.emit('build');
    },
  };
}
