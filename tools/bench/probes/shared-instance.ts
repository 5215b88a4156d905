import { rekindle } from 'rekindle';
import { defineUserTools, onCallFlow, onCallUserTools } from 'rekindle/firebase';
import { googleAI } from 'rekindle/gemini';
import { serveCallables } from '../../../test/support/callable-server.js';
import { API_KEY, BASE_URL, MODEL } from '../contenders/contender.js';

// One instance, with every limit at its default, that users share.

export interface Strain {
  longestTurnMs: number;
  cpuMs: number;
  peakRssMb: number;
}

const TICK_MS = 5;

const ai = rekindle({
  plugins: [googleAI({ apiKey: API_KEY, baseUrl: BASE_URL })],
  model: googleAI.model(MODEL),
});
const userTools = defineUserTools({
  allowHosts: [process.env.TOOL_HOST as string],
  secretKey: 'benchmark'.repeat(4),
});
const flow = ai.defineFlow('assistant', async (input: unknown) => {
  const chat = ai.chat({ tools: await userTools.load() });
  return (await chat.send(typeof input === 'string' ? input : 'A form was sent.')).text;
});

function cpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

// The main thread's own CPU time between two ticks, so other programs on the machine do not show.
let [longestTurnMs, lastTick, lastReport] = [0, cpuMs(), cpuMs()];
function tick(): void {
  const now = cpuMs();
  longestTurnMs = Math.max(longestTurnMs, now - lastTick);
  lastTick = now;
}
setInterval(tick, TICK_MS);

const { url } = await serveCallables({
  assistant: onCallFlow({ timeoutSeconds: 300 }, flow),
  tools: onCallUserTools(userTools),
});
process.on('disconnect', () => process.exit());
process.on('message', () => {
  tick();
  const peakRssMb = process.resourceUsage().maxRSS / 1024;
  process.send?.({ longestTurnMs, cpuMs: lastTick - lastReport, peakRssMb } satisfies Strain);
  [longestTurnMs, lastReport] = [0, lastTick];
});
process.send?.(url);
