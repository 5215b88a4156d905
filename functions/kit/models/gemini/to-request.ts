import { invalidArgument } from '../../common/errors.js';
import { log } from '../../common/log.js';
import { askForJson } from '../adapter/json-output.js';
import type { Declarations } from '../declarations/declare-tools.js';
import { toOutputSchema } from '../declarations/output-schema.js';
import type { ModelRequest } from '../model.js';
import { GEMINI_NAMES, toWireName } from '../tool-names.js';
import type { GeminiConfig } from './config.js';
import { predatesGemini3 } from './model-names.js';
import { toContents } from './to-contents.js';
import type { WireRequest } from './wire.js';

const MODES = { auto: 'AUTO', required: 'ANY', none: 'NONE' };

export function toRequest(request: ModelRequest, model: string, declarations: Declarations): WireRequest {
  const {
    apiKey: _apiKey,
    version: _version,
    store = false,
    safetySettings,
    cachedContent,
    serviceTier,
    labels,
    functionCallingConfig: _functionCallingConfig,
    toolConfig: _toolConfig,
    retrievalConfig: _retrievalConfig,
    tools: otherTools = [],
    codeExecution,
    googleSearchRetrieval,
    googleSearch = googleSearchRetrieval,
    urlContext,
    fileSearch,
    ...generationConfig
  } = request.config as GeminiConfig;

  const tools: NonNullable<WireRequest['tools']> = [...otherTools];
  for (const [name, options] of Object.entries({ codeExecution, googleSearch, urlContext, fileSearch })) {
    if (options) tools.push({ [name]: options === true ? {} : options });
  }
  // Mode NONE stops only functions, so Gemini's own tools are left out.
  if (request.toolChoice === 'none') tools.length = 0;
  const functionDeclarations = declarations.tools.map(({ wireName, description, schema }) => ({
    name: wireName,
    description,
    parametersJsonSchema: schema,
  }));
  const toolConfig = toToolConfig(request, functionDeclarations.length > 0, tools.length > 0);
  if (functionDeclarations.length > 0) tools.unshift({ functionDeclarations });

  const { system, contents } = toContents(request.messages, model, declarations);
  if (contents.length === 0) {
    if (system.length === 0)
      throw invalidArgument('empty-prompt', 'There is nothing to send: give a prompt.');
    // Gemini needs a user turn, so instructions that stand alone become one.
    contents.push({ role: 'user', parts: system.splice(0) });
  }

  // A turn that must be a call has no final answer to shape, and Gemini refuses the two together.
  if (request.output && toolConfig?.functionCallingConfig?.mode !== 'ANY') {
    const { schema } = request.output;
    const constrained = !(tools.length > 0 && predatesGemini3(model));
    const responseJsonSchema =
      constrained && schema ? toOutputSchema(schema, declarations.dialect)?.schema : undefined;
    if (constrained)
      Object.assign(generationConfig, { responseMimeType: 'application/json', responseJsonSchema });
    if (!constrained || (schema && !responseJsonSchema)) system.push({ text: askForJson(schema) });
  }

  const settings = { generationConfig, safetySettings, serviceTier, labels, store };
  const instructions = system.length > 0 ? { parts: system } : undefined;
  if (!cachedContent) {
    const declared = tools.length > 0 ? tools : undefined;
    return { systemInstruction: instructions, contents, tools: declared, toolConfig, ...settings };
  }
  // Gemini takes neither tools nor instructions beside a cache. The instructions can go as the user's.
  if (tools.length > 0) warnOfCachedTools();
  if (instructions) contents.unshift({ role: 'user', ...instructions });
  return { cachedContent, contents, ...settings };
}

let hasWarned = false;

function warnOfCachedTools(): void {
  if (!hasWarned) log('WARNING', 'With cachedContent, Gemini knows only the tools that the cache declares.');
  hasWarned = true;
}

function toToolConfig(
  request: ModelRequest,
  functions: boolean,
  builtIns: boolean,
): WireRequest['toolConfig'] {
  const { toolConfig, retrievalConfig, functionCallingConfig }: GeminiConfig = request.config;
  const { functionCallingConfig: nested, ...merged }: NonNullable<WireRequest['toolConfig']> =
    toolConfig ?? {};
  if (retrievalConfig) merged.retrievalConfig = retrievalConfig;
  if (functions) {
    // Gemini mixes its own tools with ours only if it may put its own calls into the history.
    if (builtIns) merged.includeServerSideToolInvocations ??= true;
    const calling = { ...nested, ...functionCallingConfig };
    const mode = request.toolChoice ? MODES[request.toolChoice] : calling.mode?.toUpperCase();
    const names = mode === 'ANY' || mode === 'VALIDATED' ? calling.allowedFunctionNames : undefined;
    const allowedFunctionNames = names?.map((name) => toWireName(name, GEMINI_NAMES));
    // Beside built-in tools Gemini has no AUTO. VALIDATED leaves it the same choice.
    const supported = builtIns && (mode ?? 'AUTO') === 'AUTO' ? 'VALIDATED' : mode;
    if (supported) merged.functionCallingConfig = { mode: supported, allowedFunctionNames };
  }
  return Object.keys(merged).length > 0 ? merged : undefined;
}
