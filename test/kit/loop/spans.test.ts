import { context, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { RekindleError, rekindle } from 'rekindle';
import { scriptedModel, testFlow } from 'rekindle/testing';
import { beforeEach, expect, test } from 'vitest';
import { call, withGemini } from '../../support/gemini.js';
import { defineWeather } from './wire.js';

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(
  new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
);
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
beforeEach(() => exporter.reset());

test.each([
  ['called directly', (flow) => flow('Private question')],
  ['run durably', (flow) => testFlow(flow).start('Private question')],
])('a flow %s has a span with its model and tool calls below, and no content', async (_name, run) => {
  const usage = { promptTokenCount: 7, candidatesTokenCount: 3, totalTokenCount: 10 };
  const { ai } = await withGemini([
    { ...call('getWeather', { location: 'Private' }), usage },
    'Private answer',
  ]);
  const tools = [defineWeather(ai)];
  await run(ai.defineFlow('weather', async (prompt) => (await ai.generate({ prompt, tools })).text));

  const spans = exporter.getFinishedSpans();
  const model = 'chat gemini-3.8-flash';
  expect(spans.map(({ name }) => name)).toEqual([
    model,
    'execute_tool getWeather',
    model,
    'invoke_agent weather',
  ]);
  for (const child of spans.slice(0, 3))
    expect(child.parentSpanContext?.spanId).toBe(spans[3].spanContext().spanId);
  expect(spans[0].attributes).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'gcp.gemini',
    'gen_ai.usage.input_tokens': 7,
    'gen_ai.usage.output_tokens': 3,
  });
  expect(JSON.stringify(spans.map(({ attributes, events }) => [attributes, events]))).not.toContain(
    'Private',
  );
});

test("a failed call marks its span with the reason, and not the error's text", async () => {
  const { ai } = await withGemini([call('find'), 'Sorry.']);
  const find = ai.dynamicTool({ name: 'find' }, () => {
    throw new RekindleError({ status: 'NOT_FOUND', message: 'Private' });
  });
  await ai.generate({ prompt: 'Go', tools: [find] });
  const { status, attributes } = exporter.getFinishedSpans()[1];
  expect([status, attributes['error.type']]).toEqual([{ code: SpanStatusCode.ERROR }, 'not-found']);
});

test.each([
  ['anthropic.messages/claude', 'anthropic'],
  ['openai.responses/gpt', 'openai'],
  ['azure.chat/gpt', 'azure.ai.openai'],
  ['amazon-bedrock/claude', 'aws.bedrock'],
  ['google.generative-ai/gemini', 'gcp.gemini'],
  ['google.vertex.chat/gemini', 'gcp.vertex_ai'],
  ['vertex.anthropic.messages/claude', 'gcp.vertex_ai'],
  ['local.chat/org/model', 'local'],
])('the provider of %s is %s in a span', async (name, provider) => {
  await rekindle({ model: scriptedModel(['ok'], { name }) }).generate('hi');
  expect(exporter.getFinishedSpans()[0].attributes['gen_ai.provider.name']).toBe(provider);
});
