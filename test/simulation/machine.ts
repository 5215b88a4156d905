import { readFileSync } from 'node:fs';
import { Scheduler } from './scheduler.js';

// What the kit's bundle uses in place of `import()` and the disk, so that the seed decides how long they take.

/** Not a promise: the kit keeps some of these, and each instance must load the module for itself. */
export function importSlowly(name: string, load: () => Promise<unknown>) {
  return {
    // biome-ignore lint/suspicious/noThenProperty: see above
    then(resolve, reject) {
      const scheduler = Scheduler.playing;
      const modules = scheduler.current?.coldModules;
      if (modules && !modules.has(name)) modules.set(name, scheduler.wait(scheduler.duration(1500)));
      return Promise.resolve(modules?.get(name)).then(load).then(resolve, reject);
    },
  };
}

export async function readFile(path: string) {
  await Scheduler.playing.wait(Scheduler.playing.duration(100));
  return readFileSync(path);
}

export { readdir } from 'node:fs/promises';
