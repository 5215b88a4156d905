export interface McpRequest {
  id?: number | string;
  method?: string;
  params?: {
    name?: string;
    arguments?: { text?: string };
    inputResponses?: { section?: { content?: { section?: string } } };
  };
}

const TOOLS = [
  { name: 'readNotes', description: 'Shows the notes in the notebook.', inputSchema: { type: 'object' } },
  {
    name: 'addNote',
    description: 'Writes a new note.',
    inputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
  },
];

const WHICH_SECTION = {
  method: 'elicitation/create',
  params: {
    message: 'Which section should this note go in?',
    requestedSchema: {
      type: 'object',
      properties: { section: { type: 'string', enum: ['Home', 'Work'] } },
      required: ['section'],
    },
  },
};

/** An MCP server of revision 2026-07-28, as a function from a request to its response. Adding a note asks a question. */
export function sampleNotes(): (request: McpRequest) => object {
  const notes = [{ section: 'Home', text: 'Water the fern.' }];
  const uncached = { ttlMs: 0, cacheScope: 'private' };

  function resultOf({ method, params }: McpRequest): object | undefined {
    if (method === 'server/discover')
      return { supportedVersions: ['2026-07-28'], capabilities: { tools: {} }, ...uncached };
    if (method === 'tools/list') return { tools: TOOLS, ...uncached };
    if (method !== 'tools/call') return undefined;
    if (params?.name === 'addNote') {
      const section = params.inputResponses?.section?.content?.section;
      if (!section) return { resultType: 'input_required', inputRequests: { section: WHICH_SECTION } };
      notes.push({ section, text: params.arguments?.text ?? '' });
    }
    return { content: [], structuredContent: { notes } };
  }

  return (request) => {
    const result = resultOf(request);
    const error = { code: -32601, message: 'Method not found' };
    return {
      jsonrpc: '2.0',
      id: request.id,
      ...(result ? { result: { resultType: 'complete', ...result } } : { error }),
    };
  };
}
