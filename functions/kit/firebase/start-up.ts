/** Requests that were queued for a new instance are delivered together. */
const DELIVERED_TOGETHER_MS = 1000;

let firstRequestAt: number | undefined;

/**
 * How long a request that arrives now may have waited for this instance to start, which Cloud Run counts
 * towards its timeout. Nothing says whether it did wait, so an instance's first requests are taken to have.
 */
export function startUpMs(): number {
  if (!process.env.K_SERVICE || process.env.FUNCTIONS_EMULATOR) return 0;
  const uptimeMs = Math.round(process.uptime() * 1000);
  firstRequestAt ??= uptimeMs;
  return uptimeMs - firstRequestAt <= DELIVERED_TOGETHER_MS ? uptimeMs : 0;
}
