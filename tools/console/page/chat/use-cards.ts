import { useEffect, useState } from 'react';
import type { Answer, Interrupt } from 'rekindle/client';
import type { UseFlow } from 'rekindle/react';
import type { ThreadAddress } from '../../api.js';
import { ask } from '../local-api.js';

export type Given = Omit<Answer, 'id'>;

export interface Card {
  interrupt: Interrupt;
  /** Set once it is answered here. */
  given?: Given;
  /** Why that answer was refused. */
  refusal?: string;
  give(given: Given): Promise<void>;
}

interface Attempt {
  given: Given;
  state: 'sending' | 'accepted' | 'refused';
  /** The other interrupts that were open then. */
  siblings: string[];
  /** Without it, the refusal is the hook's `error`. */
  refusal?: string;
}

/** A little more than the gap in a double click. */
const FRESH_MS = 600;

/**
 * The cards to show. An answered one keeps its place, its typing and the focus until its call goes on.
 * `isFresh` is true just after any has come or gone, when a click was most likely aimed at something else.
 */
export function useCards(thread: UseFlow, address?: ThreadAddress): { cards: Card[]; isFresh: boolean } {
  const [attempts, setAttempts] = useState<Record<string, Attempt>>({});
  const [before, setBefore] = useState({ threadId: thread.threadId, shown: [] as Interrupt[] });
  const open = new Map(thread.interrupts.map((interrupt) => [interrupt.id, interrupt]));

  function stays({ id, ref }: Interrupt): boolean {
    const { state, siblings = [] } = attempts[id] ?? {};
    if (state === 'sending') return !thread.calls.some((call) => call.id === ref);
    const waitsForSibling = thread.status === 'interrupted' && siblings.some((sibling) => open.has(sibling));
    return state === 'accepted' ? waitsForSibling : open.has(id);
  }
  const kept = before.threadId === thread.threadId ? before.shown : [];
  const shown = [...new Map([...kept, ...open.values()].map((each) => [each.id, each])).values()].filter(
    stays,
  );
  const layout = shown.map(({ id }) => id).join();
  if (layout !== before.shown.map(({ id }) => id).join()) setBefore({ threadId: thread.threadId, shown });

  const [settled, setSettled] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setSettled(layout), FRESH_MS);
    return () => clearTimeout(timer);
  }, [layout]);

  async function give(interrupt: Interrupt, given: Given): Promise<void> {
    const { id } = interrupt;
    const siblings = [...open.keys()].filter((other) => other !== id);
    const record = (state: Attempt['state'], refusal?: string): void =>
      setAttempts((all) => ({ ...all, [id]: { given, siblings, state, refusal } }));
    record('sending');
    await send(thread, address as ThreadAddress, interrupt, given).then(
      (wasAccepted) => record(wasAccepted ? 'accepted' : 'refused'),
      (error: Error) => record('refused', error.message),
    );
  }

  const cards = shown.map((interrupt): Card => {
    const { state, given, refusal = thread.error?.message } = attempts[interrupt.id] ?? {};
    const outcome = state === 'refused' ? { refusal } : { given };
    return { interrupt, ...outcome, give: (answer) => give(interrupt, answer) };
  });
  return { cards, isFresh: settled !== layout };
}

async function send(
  thread: UseFlow,
  address: ThreadAddress,
  { id, approver }: Interrupt,
  given: Given,
): Promise<boolean> {
  if (approver === 'server') {
    await ask('answerAsServer', address, { id, ...given });
    await thread.refresh();
    return true;
  }
  if (given.approve === undefined) return !!(await thread.answer(id, given.output));
  return !!(await (given.approve ? thread.approve(id, given) : thread.deny(id, given)));
}
