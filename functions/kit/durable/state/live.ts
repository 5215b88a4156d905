import type { Thread } from '../format/thread.js';

/** Whether a listener should hear of this commit. A heartbeat or a delivered hook changes nothing that a screen shows. */
export function isNews(before: Thread | undefined, next: Thread): boolean {
  return (
    !before?.isLive ||
    before.title !== next.title ||
    before.past !== next.past ||
    before.run.status !== next.run.status ||
    before.run.journal !== next.run.journal ||
    before.run.interrupts !== next.run.interrupts
  );
}
