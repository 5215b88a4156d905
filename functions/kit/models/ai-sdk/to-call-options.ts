import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { askForJson } from '../adapter/json-output.js';
import type { Declarations } from '../declarations/declare-tools.js';
import { toOutputSchema } from '../declarations/output-schema.js';
import type { ModelRequest } from '../model.js';
import type { AiSdkLanguageModel } from './language-model.js';
import { toPrompt } from './to-prompt.js';

type ProviderOptions = LanguageModelV3CallOptions['providerOptions'];

export function toCallOptions(
  { messages, toolChoice = 'auto', output, config }: ModelRequest,
  model: AiSdkLanguageModel,
  declarations: Declarations,
): LanguageModelV3CallOptions {
  const { dialect } = declarations;
  const tools = declarations.tools.map(({ wireName: name, description, schema: inputSchema }) => ({
    type: 'function' as const,
    name,
    description,
    inputSchema,
  }));
  const json = tools.length > 0 && toolChoice === 'required' ? undefined : output;
  const options: LanguageModelV3CallOptions = {
    ...config,
    // In words too, since a provider without structured output drops the schema.
    prompt: toPrompt(messages, json && askForJson(json.schema), model, declarations),
    ...(tools.length > 0 && { tools, toolChoice: { type: toolChoice } }),
  };
  const fitted = json?.schema && toOutputSchema(json.schema, dialect);
  // Services constrain only an object at the root, and refuse or distort anything else.
  if (fitted?.schema.type !== 'object') return options;
  options.responseFormat = { type: 'json', schema: fitted.schema };
  if (dialect.strictOutput && !fitted.strict) options.providerOptions = notStrict(options.providerOptions);
  return options;
}

/** Each package reads the flag under a name of its own. The app's own setting wins. */
function notStrict(given: ProviderOptions = {}): ProviderOptions {
  // Azure reads `openai` too, but only while there is no `azure`.
  const names = ['openai', 'openaiCompatible', 'groq', ...(given.azure ? ['azure'] : [])];
  const loosened = names.map((name) => [name, { strictJsonSchema: false, ...given[name] }]);
  return { ...given, ...Object.fromEntries(loosened) };
}
