import type { JsonSchema } from '../../schema/schema.js';

// Gemini's REST shapes. The SDK's own types predate signatures, call ids and JSON Schema parameters.

export interface FunctionCall {
  id?: string;
  name: string;
  args?: Record<string, unknown>;
  [field: string]: unknown;
}

export interface FunctionResponse {
  id?: string;
  name: string;
  response: Record<string, unknown>;
  parts?: WirePart[];
}

export interface WirePart {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: FunctionCall;
  functionResponse?: FunctionResponse;
  inlineData?: { mimeType: string; data: string };
  fileData?: { mimeType?: string; fileUri: string };
  [field: string]: unknown;
}

export interface Content {
  role?: string;
  parts: WirePart[];
}

export interface FunctionDeclaration {
  name: string;
  description?: string;
  parametersJsonSchema?: JsonSchema;
}

export interface WireRequest {
  contents: Content[];
  systemInstruction?: Content;
  tools?: { functionDeclarations?: FunctionDeclaration[]; [builtIn: string]: unknown }[];
  toolConfig?: {
    functionCallingConfig?: { mode?: string; allowedFunctionNames?: string[] };
    [field: string]: unknown;
  };
  generationConfig?: Record<string, unknown>;
  store?: boolean;
  [field: string]: unknown;
}

export interface WireError {
  code?: number;
  message?: string;
  status?: string;
  details?: unknown[];
}

export interface UsageMetadata {
  promptTokenCount?: number;
  cachedContentTokenCount?: number;
  toolUsePromptTokenCount?: number;
  candidatesTokenCount?: number;
  thoughtsTokenCount?: number;
  totalTokenCount?: number;
}

/** A stretch of the answer, in UTF-8 bytes. */
export interface Segment {
  partIndex?: number;
  startIndex?: number;
  endIndex?: number;
  text?: string;
}

export type GroundingChunk = Partial<
  Record<
    'web' | 'retrievedContext' | 'maps' | 'image',
    { uri?: string; sourceUri?: string; title?: string; text?: string }
  >
>;

export interface GroundingSupport {
  segment?: Segment;
  groundingChunkIndices?: number[];
}

export interface Recitation extends Segment {
  uri?: string;
  title?: string;
  license?: string;
}

export interface Candidate {
  content?: Partial<Content>;
  finishReason?: string;
  finishMessage?: string;
  index?: number;
  groundingMetadata?: {
    groundingChunks?: GroundingChunk[];
    groundingSupports?: GroundingSupport[];
    searchEntryPoint?: { renderedContent?: string };
  };
  /** Vertex AI calls the list `citations`. */
  citationMetadata?: { citationSources?: Recitation[]; citations?: Recitation[] };
}

/** A whole answer, or one chunk of a streamed one. */
export interface WireResponse {
  candidates?: Candidate[];
  promptFeedback?: { blockReason?: string; blockReasonMessage?: string };
  usageMetadata?: UsageMetadata;
  modelVersion?: string;
  error?: WireError;
}
