import type { JsonSchema } from '../../schema/schema.js';

export function askForJson(schema: JsonSchema | undefined): string {
  const shape = schema ? ` It must match this JSON Schema: ${JSON.stringify(schema)}` : '';
  return `Give your final answer as JSON and nothing else.${shape}`;
}
