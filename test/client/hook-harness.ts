import '../support/unsigned-tokens.js';
import { Window } from 'happy-dom';
import { StrictMode } from 'react';
import { useFlow } from 'rekindle/react';
import { afterEach, expect, vi } from 'vitest';
import { chatFlow, payTool } from '../kit/firebase/harness.js';
import { withGemini } from '../support/gemini.js';
import { connectToFlow } from './harness.js';

// Only the DOM is borrowed: the server in this process needs Node's own fetch and timers.
export const window = new Window();
Object.assign(globalThis, { window, document: window.document, sessionStorage: window.sessionStorage });
globalThis.navigator ??= window.navigator;
const { cleanup, renderHook } = await import('@testing-library/react');

export { renderHook };

afterEach(() => {
  cleanup();
  sessionStorage.clear();
});

export function mount(functions, initialProps = {}, useHook = useFlow) {
  const view = renderHook((options) => useHook(functions, 'flow', options), {
    initialProps,
    wrapper: StrictMode,
  });
  const reaches = (state) => vi.waitFor(() => expect(view.result.current).toMatchObject(state), 20_000);
  return { ...view, reaches, flow: () => view.result.current };
}

export async function payingFlow(script, config = {}, flowOptions = {}) {
  const { ai } = await withGemini(script);
  const { pay, paid } = payTool(ai, config);
  return {
    paid,
    ...(await connectToFlow(chatFlow(ai, [pay, ai.dynamicTool({ name: 'locate' })]), flowOptions)),
  };
}
export const said = (...texts) => texts.map((text) => ({ content: [{ text }] }));
