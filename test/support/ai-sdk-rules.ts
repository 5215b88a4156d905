// What Anthropic and OpenAI are documented or reported to refuse. Each function gives the complaint, if any.

function* nodesOf(schema) {
  if (typeof schema !== 'object' || schema === null) return;
  yield schema;
  const { properties = {}, $defs = {}, items, prefixItems, anyOf, oneOf, allOf } = schema;
  const children = [Object.values(properties), Object.values($defs), items, prefixItems, anyOf, oneOf, allOf];
  for (const child of children.flat()) yield* nodesOf(child);
}

function rootRefusal(schema, keywords) {
  if (schema.type !== 'object' || keywords.some((keyword) => keyword in schema))
    return `A schema must be an object, without ${keywords.join(', ')} at the top level`;
}

export function anthropicRefusal({ tools = [], messages }) {
  for (const { name, input_schema } of tools) {
    if (!/^[\w-]{1,128}$/.test(name)) return 'Invalid tool name';
    const names = [...nodesOf(input_schema)].flatMap(({ properties = {} }) => Object.keys(properties));
    if (names.some((each) => !/^[\w.-]{1,64}$/.test(each))) return 'Property keys should match pattern';
    const refusal = rootRefusal(input_schema, ['anyOf', 'oneOf', 'allOf']);
    if (refusal) return refusal;
  }
  for (const { content } of messages) {
    if (content.length === 0) return 'All messages must have non-empty content';
    if (content.some(({ type, text }) => type === 'text' && !text.trim()))
      return 'Text content blocks must contain non-whitespace text';
    if (content.at(-1).type === 'thinking')
      return 'The final block in an assistant message cannot be thinking';
  }
}

/** For Chat Completions and for Responses. */
export function openAiRefusal({ tools = [], response_format, text }) {
  const format = response_format?.json_schema ?? text?.format;
  const declared = tools.map((tool) => tool.function ?? tool);
  for (const { schema, parameters = schema, strict } of format?.schema ? [...declared, format] : declared) {
    const refusal = rootRefusal(parameters, ['anyOf', 'oneOf', 'allOf', 'enum', 'not']);
    if (refusal) return refusal;
    for (const { type, items, properties = {}, required = [], additionalProperties } of nodesOf(parameters)) {
      if (type === 'array' && !items) return 'Array schema missing items';
      if (!strict || type !== 'object') continue;
      if (additionalProperties !== false) return "'additionalProperties' is required to be false";
      if (Object.keys(properties).some((name) => !required.includes(name)))
        return "'required' must include every key in properties";
    }
  }
}
