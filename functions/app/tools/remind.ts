import { z } from 'rekindle';
import { ai } from '../ai.js';

/** It sleeps beside the conversation and holds no instance. `followUp` in index.ts makes the assistant speak. */
export const remind = ai.defineTool(
  {
    name: 'remind',
    description: 'Reminds the user of something, some minutes from now.',
    inputSchema: z.object({ text: z.string(), minutes: z.number().positive() }),
    detached: true,
    // It has no effect of its own, so it may simply go on after a crash.
    idempotent: true,
  },
  async ({ text, minutes }) => {
    await ai.sleep('due', { seconds: minutes * 60 });
    return { due: text };
  },
);
