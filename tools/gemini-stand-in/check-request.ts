import type { FunctionDeclaration, WireRequest } from '../../functions/kit/models/gemini/wire.js';
import { checkHistory } from './check-history.js';
import { checkSchema } from './check-schema.js';
import { isGemini2, Refusal } from './refusal.js';
import type { StandInRequest } from './step.js';

export interface Checks {
  /** The one key to accept. By default any will do. */
  apiKey?: string;
  /** Whether to serve unknown and retired models too, as when replaying old traffic. */
  serveAnyModel?: boolean;
  isValidSignature(signature: string): boolean;
}

const RETIRED = /^gemini-(1\.|2\.0|pro$|3-pro-preview)/;
const MAX_DECLARATIONS = 512;

export function declarationsOf(body: WireRequest): FunctionDeclaration[] {
  return body.tools?.flatMap((tool) => tool.functionDeclarations ?? []) ?? [];
}

export function modeOf(body: WireRequest): string {
  return body.toolConfig?.functionCallingConfig?.mode?.toUpperCase() ?? 'AUTO';
}

/** Throws a `Refusal` for whatever Gemini is known to refuse. */
export function checkRequest({ model, apiKey, body }: StandInRequest, checks: Checks): void {
  if (!apiKey) throw new Refusal("Method doesn't allow unregistered callers. Please use an API key.", 403);
  if (checks.apiKey && apiKey !== checks.apiKey) {
    throw new Refusal('API key not valid. Please pass a valid API key.', 400, [
      { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason: 'API_KEY_INVALID' },
      { '@type': 'type.googleapis.com/google.rpc.DebugInfo', detail: `Invalid API key: ${apiKey}` },
    ]);
  }
  if (!checks.serveAnyModel && (!/^(gemini|gemma)-/.test(model) || RETIRED.test(model))) {
    throw new Refusal(`models/${model} is not found for API version v1beta.`, 404);
  }
  checkHistory(body.contents, model, checks.isValidSignature);
  checkDeclarations(declarationsOf(body));
  checkModes(body, model);
  checkCache(body);
  checkLabels(body.labels);
  checkSchema(body.generationConfig?.responseJsonSchema, 'response_json_schema');
}

function checkDeclarations(declarations: FunctionDeclaration[]): void {
  if (declarations.length > MAX_DECLARATIONS) {
    throw new Refusal(`At most ${MAX_DECLARATIONS} function declarations can be specified.`);
  }
  const names = new Set<string>();
  declarations.forEach((declaration, index) => {
    const { name = '', parametersJsonSchema: schema } = declaration;
    const at = `* GenerateContentRequest.tools[0].function_declarations[${index}]`;
    if (!/^[A-Za-z_][A-Za-z0-9_.:-]{0,63}$/.test(name))
      throw new Refusal(`${at}.name: Invalid function name.`);
    if (names.has(name)) throw new Refusal(`Duplicate function declaration found: ${name}`);
    names.add(name);
    if (!schema) return;
    if ('parameters' in declaration) {
      throw new Refusal(`${at}: parameters and parameters_json_schema are mutually exclusive`);
    }
    if (schema.type !== 'object') throw new Refusal(`${at}.parameters_json_schema: must describe an object`);
    checkSchema(schema, `${at}.parameters_json_schema`);
  });
}

function checkModes(body: WireRequest, model: string): void {
  const mode = modeOf(body);
  const declared = declarationsOf(body).length > 0;
  if (!['AUTO', 'ANY', 'NONE', 'VALIDATED'].includes(mode)) {
    throw new Refusal(`Invalid value at 'tool_config.function_calling_config.mode', "${mode}"`);
  }
  if (mode === 'ANY' && !declared) {
    throw new Refusal('Function calling config is set without function_declarations.');
  }
  // Recorded requests with no mode at all were accepted.
  const builtIns = body.tools?.some((tool) =>
    Object.keys(tool).some((kind) => kind !== 'functionDeclarations'),
  );
  if (declared && builtIns && mode === 'AUTO' && body.toolConfig?.functionCallingConfig?.mode) {
    throw new Refusal('Function calling mode AUTO is not supported together with built-in tools.');
  }
  if (body.generationConfig?.responseMimeType === 'application/json' && declared && isGemini2(model)) {
    throw new Refusal("Function calling with a response mime type: 'application/json' is unsupported");
  }
}

function checkCache({ cachedContent, systemInstruction, tools, toolConfig }: WireRequest): void {
  if (cachedContent && (systemInstruction || tools?.length || toolConfig)) {
    throw new Refusal(
      'CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config.',
    );
  }
}

function checkLabels(labels: unknown = {}): void {
  const text = /^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$/u;
  for (const [key, value] of Object.entries(labels as object)) {
    if (!/^\p{L}/u.test(key) || !text.test(key) || !text.test(value))
      throw new Refusal(`Invalid label "${key}".`);
  }
}
