import { isRecord } from '../../functions/kit/common/json.js';
import type { WireRequest } from '../../functions/kit/models/gemini/wire.js';
import { Refusal } from './refusal.js';

/**
 * The fields of each protocol message. `field:Type` holds a message, `field:Type[]` a list of them and
 * `field:Struct` any JSON object. Other fields are not looked into.
 */
const MESSAGES: Record<string, string> = {
  Request:
    'model contents:Content[] systemInstruction:Content tools:Tool[] toolConfig:ToolConfig safetySettings:SafetySetting[] generationConfig:GenerationConfig cachedContent serviceTier labels store continuationToken',
  Content: 'role parts:Part[]',
  Part: 'text thought thoughtSignature inlineData:Blob fileData:FileData functionCall:FunctionCall functionResponse:FunctionResponse executableCode codeExecutionResult toolCall toolResponse videoMetadata mediaResolution partMetadata',
  Blob: 'mimeType data displayName',
  FileData: 'mimeType fileUri displayName',
  FunctionCall: 'id name args:Struct',
  FunctionResponse: 'id name response:Struct parts:FunctionResponsePart[] willContinue scheduling',
  FunctionResponsePart: 'inlineData:Blob fileData:FileData',
  Tool: 'functionDeclarations:FunctionDeclaration[] codeExecution googleSearch googleSearchRetrieval urlContext fileSearch googleMaps computerUse mcpServers',
  FunctionDeclaration:
    'name description behavior parameters:Schema parametersJsonSchema response responseJsonSchema',
  Schema:
    'type format title description nullable enum items:Schema minItems maxItems properties:Schema{} required minProperties maxProperties minLength maxLength pattern minimum maximum anyOf:Schema[] propertyOrdering default example',
  ToolConfig: 'functionCallingConfig:FunctionCallingConfig retrievalConfig includeServerSideToolInvocations',
  FunctionCallingConfig: 'mode allowedFunctionNames',
  SafetySetting: 'category threshold',
  GenerationConfig:
    'stopSequences responseMimeType responseSchema:Schema responseJsonSchema responseModalities candidateCount maxOutputTokens temperature topP topK seed presencePenalty frequencyPenalty responseLogprobs logprobs enableEnhancedCivicAnswers speechConfig thinkingConfig:ThinkingConfig imageConfig mediaResolution',
  ThinkingConfig: 'includeThoughts thinkingBudget thinkingLevel',
};

const FIELDS = new Map(
  Object.entries(MESSAGES).map(([type, fields]) => [
    type,
    new Map(fields.split(' ').map((field) => field.split(':') as [string, string | undefined])),
  ]),
);

/** Reads JSON as a protocol buffer parser does: either case of key, null as absent, nothing unknown. */
export function readBody(text: string): WireRequest {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new Refusal('Invalid JSON payload received.');
  }
  return { contents: [], ...(read(json, 'Request', '') as object) };
}

function read(value: unknown, type: string, path: string): unknown {
  if (type.endsWith('[]')) {
    return [value].flat().map((item, index) => read(item, type.slice(0, -2), `${path}[${index}]`));
  }
  if (Array.isArray(value)) {
    throw new Refusal(
      `Invalid JSON payload received at '${path}': Proto field is not repeating, cannot start list.`,
    );
  }
  if (!isRecord(value)) throw new Refusal(`Invalid value at '${path}', ${JSON.stringify(value)}`);
  if (type === 'Struct') return value;
  const entries = Object.entries(value);
  if (type.endsWith('{}')) {
    return Object.fromEntries(
      entries.map(([key, item]) => [key, read(item, type.slice(0, -2), `${path}.${key}`)]),
    );
  }
  const message: Record<string, unknown> = {};
  for (const [key, field] of entries) {
    const name = key.replace(/_([a-z])/g, (_match, letter: string) => letter.toUpperCase());
    if (!FIELDS.get(type)?.has(name)) {
      throw new Refusal(
        `Invalid JSON payload received. Unknown name "${key}" at '${path}': Cannot find field.`,
      );
    }
    if (field === null) continue;
    const fieldType = FIELDS.get(type)?.get(name);
    const snakeCase = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    message[name] = fieldType ? read(field, fieldType, path ? `${path}.${snakeCase}` : snakeCase) : field;
  }
  return message;
}
