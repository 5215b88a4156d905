import type { Thread } from '../format/thread.js';
import { runOf, runsOf } from './thread.js';

/** Whether a listener should hear of this commit. A heartbeat or a delivered hook changes nothing that a screen shows. */
export function isNews(before: Thread | undefined, next: Thread): boolean {
  return (
    !before?.isLive ||
    before.title !== next.title ||
    before.past !== next.past ||
    before.calls?.length !== next.calls?.length ||
    runsOf(next).some(({ id, status, journal, interrupts }) => {
      const was = runOf(before, id);
      return was?.status !== status || was.journal !== journal || was.interrupts !== interrupts;
    })
  );
}
