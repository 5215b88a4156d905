import { z } from 'rekindle';

export const chatFlow = (ai, tools = [], options = {}) =>
  ai.defineFlow('assistant', async (message) => (await ai.chat({ tools, ...options }).send(message)).text);

/** A tool that needs approval, with the list of what it really paid. */
export function payTool(ai, config = {}) {
  const paid = [];
  const pay = ai.dynamicTool(
    { name: 'pay', inputSchema: z.object({ amount: z.number().positive() }), approval: true, ...config },
    async ({ amount }) => {
      paid.push(amount);
      return { paid: amount };
    },
  );
  return { pay, paid };
}

export function gate() {
  let open: (value?: unknown) => void = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
