import type { ToolKind, ToolListReply } from '../../../../functions/kit/protocol/user-tools.js';
import type { JsonSchema } from '../../../../functions/kit/schema/schema.js';

const text = (title: string, example?: string, description?: string): JsonSchema => ({
  type: 'string',
  title,
  description,
  examples: example && [example],
});

/** The usual fields of each kind of document. The others are kept, and can be written as JSON. */
export function documentForm(kind: ToolKind, { catalog }: ToolListReply): JsonSchema {
  const description = {
    ...text('Description', undefined, 'Tells the model when to call it.'),
    'x-wide': true,
  };
  const inputSchema = {
    title: 'Input schema',
    examples: [{ type: 'object', properties: { id: { type: 'string' } } }],
  };
  const auth = { title: 'Authentication', examples: [{ type: 'bearer', secret: 'API_TOKEN' }] };
  const switches = {
    approval: { type: 'boolean', title: 'Needs approval' },
    enabled: { type: 'boolean', title: 'Enabled' },
  };

  switch (kind) {
    case 'http': {
      const method = { title: 'Method', enum: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] };
      const url = text('URL', 'https://api.example.com/orders/{id}', 'Its host must be in allowHosts.');
      const request = { properties: { method, url }, required: ['method', 'url'] };
      return {
        properties: { description, request, inputSchema, auth, ...switches },
        required: ['description', 'request'],
      };
    }
    case 'client':
      return {
        properties: { description, inputSchema, outputSchema: { title: 'Output schema' }, ...switches },
        required: ['description'],
      };
    case 'catalog': {
      const uses = { title: 'Catalog tool', enum: catalog.map(({ name }) => name) };
      const takes = catalog.map(
        ({ name, settingsSchema }) =>
          `${name}: ${Object.keys(Object(settingsSchema?.properties)).join(', ') || 'none'}.`,
      );
      const settings = { title: 'Settings', description: takes.join(' ') };
      return { properties: { uses, description, settings, ...switches }, required: ['uses'] };
    }
    case 'mcp':
      return {
        properties: { url: text('Server URL', 'https://mcp.example.com/mcp'), auth, ...switches },
        required: ['url'],
      };
    case 'openapi':
      return { properties: { baseUrl: text('Base URL'), auth, ...switches }, required: ['baseUrl'] };
  }
}
