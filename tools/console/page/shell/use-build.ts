import { useEffect, useState, useSyncExternalStore } from 'react';
import type { Build } from '../../api.js';
import { askUntil } from '../local-api.js';

const RETRY_MS = 2000;

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** The latest build of the app. Only a visible tab waits for the next, as a browser has few connections to spare. */
export function useBuild(): Build | undefined {
  const [build, setBuild] = useState<Build>();
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);

  useEffect(() => {
    if (isHidden) return;
    const stop = new AbortController();
    const wait = (): void => {
      askUntil(stop.signal, 'nextBuild', build?.id).then(
        setBuild,
        () => stop.signal.aborted || setTimeout(wait, RETRY_MS),
      );
    };
    wait();
    return () => stop.abort();
  }, [isHidden, build]);
  return build;
}
