import type { FlowClient } from '../flow-client.js';
import { joinChanges, onReturn } from './page-events.js';

/** How a hook learns of changes that it did not make. */
export interface FollowOptions {
  /** Listen to Firestore, for a function with `onCallFlow({live: true})`. Default false. */
  live?: boolean;
  /** Read again when the user comes back to the page, where `live` does not cover it. Default true. */
  refreshOnFocus?: boolean;
}

export interface Followed {
  /** The thread may have changed. With `advance`, also take its run further if that can be done. */
  sync(options?: { advance: boolean }): void;
  /** Whether its run may be waiting for a request from this device. */
  mayAdvance(): boolean;
}

export interface Follower {
  /** Call with each new state: a new thread has no id at first. */
  track(threadId: string | undefined): void;
  announce(threadId: string): void;
  stop(): void;
}

/** Keeps one open thread up to date with other hooks, tabs and devices, and with the server. */
export function followThread(
  client: Pick<FlowClient, 'watch'>,
  { flowKey, live = false, refreshOnFocus = true }: FollowOptions & { flowKey: string },
  thread: Followed,
): Follower {
  let trackedId: string | undefined;
  let isLive = live;
  const { announce, leave } = joinChanges(flowKey, (threadId) => threadId === trackedId && thread.sync());
  const stops = [
    leave,
    onReturn(() => refreshOnFocus && (!isLive || thread.mayAdvance()) && thread.sync({ advance: true })),
  ];
  const onError = (error: Error): void => {
    isLive = false;
    console.error(error);
  };

  return {
    announce,
    track(threadId) {
      if (trackedId || !threadId) return;
      trackedId = threadId;
      if (live) stops.push(client.watch({ threadId }, () => thread.sync(), { onError }));
    },
    stop() {
      for (const stop of stops.splice(0)) stop();
    },
  };
}
