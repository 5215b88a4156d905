/** Tokens, as the model's service counts them. */
export interface Usage {
  /** All that was sent: instructions, history and the tools' declarations. */
  inputTokens: number;
  /** Includes reasoning, which is billed as output. */
  outputTokens: number;
  /** Input and output together. */
  totalTokens: number;
  /** Those of `inputTokens` that came from the service's cache, at its lower price. Absent if it reported none. */
  cachedTokens?: number;
}

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, outputTokens: 0, totalTokens: 0 });

export function addUsage(sum: Usage, more: Partial<Usage> = {}): Usage {
  const { inputTokens = 0, outputTokens = 0, totalTokens = inputTokens + outputTokens } = more;
  const cachedTokens = (sum.cachedTokens ?? 0) + (more.cachedTokens ?? 0);
  return {
    inputTokens: sum.inputTokens + inputTokens,
    outputTokens: sum.outputTokens + outputTokens,
    totalTokens: sum.totalTokens + totalTokens,
    ...(cachedTokens > 0 && { cachedTokens }),
  };
}
