import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { createAnthropic as createAnthropic7 } from 'ai-sdk-7-anthropic';
import { createOpenAI } from 'ai-sdk-7-openai';
import { expect, onTestFinished } from 'vitest';
import { anthropicRefusal, openAiRefusal } from './ai-sdk-rules.js';

// Loopback servers behind the real provider packages. A step is
// `{text?, calls?: [{id, name, args}], thinking?, signature?, stopReason?, cached?, delayMs?, cut?, streamError?}` or `{status, message, headers?}`.

const argumentsOf = ({ args }) => (typeof args === 'string' ? args : JSON.stringify(args ?? {}));
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

const anthropic = {
  model: (baseURL) => createAnthropic({ baseURL, apiKey: 'loopback-key' })('claude-sonnet-4-5'),
  refusal: anthropicRefusal,
  toolNames: (body) => body.tools.map(({ name }) => name),
  toolSchemas: (body) => body.tools.map(({ input_schema }) => input_schema),
  results: (body) =>
    body.messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === 'tool_result')
      .map(({ tool_use_id, content }) => [tool_use_id, content]),

  whole: ({ thinking, signature, text, calls = [], stopReason, cached }) => ({
    type: 'message',
    id: 'msg_1',
    model: 'claude-sonnet-4-5',
    content: [
      ...(thinking ? [{ type: 'thinking', thinking, signature }] : []),
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(({ id, name, args = {} }) => ({ type: 'tool_use', id, name, input: args })),
    ],
    stop_reason: stopReason ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    usage: { input_tokens: 10, cache_read_input_tokens: cached, output_tokens: 4 },
  }),

  events(step) {
    const { content, stop_reason, ...message } = this.whole(step);
    const blocks = content.flatMap((block, index) => {
      const [start, deltas] = {
        thinking: () => [
          { thinking: '', signature: '' },
          [
            { type: 'thinking_delta', thinking: block.thinking },
            { type: 'signature_delta', signature: block.signature },
          ],
        ],
        text: () => [{ text: '' }, halves(block.text).map((text) => ({ type: 'text_delta', text }))],
        tool_use: () => [
          { input: {} },
          halves(JSON.stringify(block.input)).map((partial_json) => ({
            type: 'input_json_delta',
            partial_json,
          })),
        ],
      }[block.type]();
      return [
        { type: 'content_block_start', index, content_block: { ...block, ...start } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    });
    const end = [
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 4 } },
      { type: 'message_stop' },
    ];
    return [[{ type: 'message_start', message }, ...blocks], end];
  },
};

const openAiCompatible = {
  model: (baseURL) =>
    createOpenAICompatible({ name: 'local', baseURL, apiKey: 'loopback-key' })('small-model'),
  refusal: openAiRefusal,
  toolNames: (body) => body.tools.map((tool) => tool.function.name),
  toolSchemas: (body) => body.tools.map((tool) => tool.function.parameters),
  results: (body) =>
    body.messages
      .filter(({ role }) => role === 'tool')
      .map(({ tool_call_id, content }) => [tool_call_id, content]),

  whole({ thinking, text, calls = [] }) {
    const tool_calls = calls.map((call, index) => ({
      index,
      id: call.id,
      type: 'function',
      function: { name: call.name, arguments: argumentsOf(call) },
    }));
    const message = { role: 'assistant', content: text, reasoning_content: thinking, tool_calls };
    const finish_reason = calls.length > 0 ? 'tool_calls' : 'stop';
    return {
      choices: [{ index: 0, message, finish_reason }],
      usage: { prompt_tokens: 10, completion_tokens: 4 },
    };
  },

  events(step) {
    const { choices, usage } = this.whole(step);
    const [{ message, finish_reason }] = choices;
    const deltas = [
      { reasoning_content: step.thinking },
      ...halves(step.text ?? '').map((content) => ({ content })),
      { tool_calls: message.tool_calls },
    ];
    return [
      deltas.map((delta) => ({ choices: [{ delta }] })),
      [{ choices: [{ delta: {}, finish_reason }], usage }],
    ];
  },
};

const openAi = (baseURL) => createOpenAI({ baseURL, apiKey: 'loopback-key' });

/** OpenAI's own default API, unstreamed. */
const openAiResponses = {
  model: (baseURL) => openAi(baseURL)('gpt-5'),
  refusal: openAiRefusal,
  whole: ({ text, calls = [] }) => ({
    id: 'resp_1',
    created_at: 1,
    model: 'gpt-5',
    output: [
      ...(text
        ? [
            {
              type: 'message',
              id: 'msg_1',
              role: 'assistant',
              content: [{ type: 'output_text', text, annotations: [] }],
            },
          ]
        : []),
      ...calls.map((call) => ({
        type: 'function_call',
        id: `fc_${call.id}`,
        call_id: call.id,
        name: call.name,
        arguments: argumentsOf(call),
      })),
    ],
    usage: { input_tokens: 10, output_tokens: 4 },
  }),
};

/** Those that stream, reason and call tools alike. The names with a 7 are the AI SDK 7's packages. */
export const SERVICES = {
  anthropic,
  'anthropic 7': {
    ...anthropic,
    model: (baseURL) => createAnthropic7({ baseURL, apiKey: 'loopback-key' })('claude-sonnet-4-5'),
  },
  'openai-compatible': openAiCompatible,
};

const ALL_SERVICES = {
  ...SERVICES,
  'openai 7': openAiResponses,
  'openai 7 chat': { ...openAiCompatible, model: (baseURL) => openAi(baseURL).chat('gpt-5') },
};

export async function withService(name, script) {
  const service = ALL_SERVICES[name];
  const steps = [...script];
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    bodies.push(body);
    const refusal = service.refusal(body);
    const next = refusal
      ? { status: 400, message: refusal }
      : (steps.shift() ?? { status: 400, message: 'The script has no step left.' });
    const step = typeof next === 'function' ? next(body) : next;
    if (step.delayMs) await sleep(step.delayMs);
    const error = { type: 'error', error: { type: 'api_error', message: step.message ?? step.streamError } };
    const type = body.stream && !step.status ? 'text/event-stream' : 'application/json';
    response.writeHead(step.status ?? 200, { 'content-type': type, ...step.headers });
    if (step.status) return response.end(JSON.stringify(error));
    if (!body.stream) return response.end(JSON.stringify(service.whole(step)));
    const [events, end] = service.events(step);
    const ending = step.streamError ? [error] : step.cut ? [] : end;
    response.end([...events, ...ending].map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
    expect(bodies).toHaveLength(script.length);
  });
  return { service, bodies, model: service.model(`http://127.0.0.1:${server.address().port}/v1`) };
}
