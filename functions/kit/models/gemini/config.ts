/** Any field not named here goes to `generationConfig` as it is. */
export interface GeminiConfig {
  /** The most tokens in one answer. Default: the model's own, as for each setting here. */
  maxOutputTokens?: number;
  /** The answer ends before any of these. */
  stopSequences?: string[];
  /** Higher gives more varied answers. */
  temperature?: number;
  /** Samples from the likeliest tokens whose chances add up to this. */
  topP?: number;
  /** Samples from this many of the likeliest tokens. */
  topK?: number;
  /** How much the model thinks, and whether `response.reasoning` shows it. */
  thinkingConfig?: { thinkingLevel?: string; thinkingBudget?: number; includeThoughts?: boolean };
  /** What Gemini blocks, by category of harm. */
  safetySettings?: { category: string; threshold: string }[];
  /** Whether Google may store the request. Default `false`. */
  store?: boolean;
  /** Used in place of the plugin's key. */
  apiKey?: string;
  /** The exact model to call, in place of the reference's name. */
  version?: string;
  /** `toolChoice` overrides its `mode`. */
  functionCallingConfig?: { mode?: string; allowedFunctionNames?: string[] };
  /** As the REST API spells it. */
  toolConfig?: Record<string, unknown>;
  /** Sent as `toolConfig.retrievalConfig`, such as the user's location. */
  retrievalConfig?: Record<string, unknown>;
  /** The name of a context cache, `cachedContents/…`. It must hold the tools' declarations, as none can be sent beside it. */
  cachedContent?: string;
  /** The tier of price and speed, as the REST API spells it. */
  serviceTier?: string;
  /** Your own metadata for the request. Keys and values are lower case, of at most 63 characters. */
  labels?: Record<string, string>;
  /** Gemini's built-in tools: `true`, or the tool's own options. */
  codeExecution?: boolean | object;
  /** Lets the model search. Show `response.searchSuggestions` with its answer. */
  googleSearch?: boolean | object;
  /** An older name for `googleSearch`. */
  googleSearchRetrieval?: boolean | object;
  /** Lets the model read the URLs in the prompt. */
  urlContext?: boolean | object;
  /** Lets the model search the File Search stores that it names. */
  fileSearch?: object;
  /** Other built-in tools, as the REST API spells them. */
  tools?: Record<string, unknown>[];
  [field: string]: unknown;
}
