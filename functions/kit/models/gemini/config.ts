/** Any field not named here goes to `generationConfig` as it is. */
export interface GeminiConfig {
  maxOutputTokens?: number;
  stopSequences?: string[];
  temperature?: number;
  topP?: number;
  topK?: number;
  thinkingConfig?: { thinkingLevel?: string; thinkingBudget?: number; includeThoughts?: boolean };
  safetySettings?: { category: string; threshold: string }[];
  /** Whether Google may store the request. Default `false`. */
  store?: boolean;
  /** Used in place of the plugin's key. */
  apiKey?: string;
  /** The exact model to call, in place of the reference's name. */
  version?: string;
  /** `toolChoice` overrides its `mode`. */
  functionCallingConfig?: { mode?: string; allowedFunctionNames?: string[] };
  toolConfig?: Record<string, unknown>;
  retrievalConfig?: Record<string, unknown>;
  /** The name of a context cache, `cachedContents/…`. It must hold the tools' declarations, as none can be sent beside it. */
  cachedContent?: string;
  serviceTier?: string;
  /** Your own metadata for the request. Keys and values are lower case, of at most 63 characters. */
  labels?: Record<string, string>;
  /** Gemini's built-in tools: `true`, or the tool's own options. */
  codeExecution?: boolean | object;
  googleSearch?: boolean | object;
  googleSearchRetrieval?: boolean | object;
  urlContext?: boolean | object;
  fileSearch?: object;
  /** Other built-in tools, as the REST API spells them. */
  tools?: Record<string, unknown>[];
  [field: string]: unknown;
}
