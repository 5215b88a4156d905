import { linkAbort, untilAborted } from '../common/abort.js';
import { aborted, failedPrecondition, RekindleError } from '../common/errors.js';
import { log } from '../common/log.js';
import { traced } from '../common/trace.js';
import { addUsage, NO_USAGE } from '../messages/usage.js';
import type { ModelRequest, ModelResponse, ResolvedModel } from '../models/model.js';
import type { ModelSlot } from '../steps/step-runner.js';
import type { ModelMiddleware } from './options.js';
import type { TurnStream } from './turn-stream.js';

const FIRST_BACKOFF_MS = 400;
const LONGEST_WAIT_MS = 60_000;
const LONGEST_WAIT_BEFORE_FALLBACK_MS = 2000;

export interface ModelCall {
  /** In the order to try them. */
  models: ResolvedModel[];
  request: ModelRequest;
  middleware: ModelMiddleware[];
  maxRetries: number;
  stream: TurnStream;
  slot: ModelSlot;
  abortSignal?: AbortSignal;
}

/** One turn's answer: through the middleware, with retries, from the first model that can give it. */
export async function callModel(call: ModelCall): Promise<ModelResponse & { model: string }> {
  const { signal, release } = linkAbort(call.abortSignal, call.slot.abortSignal);
  let model = call.models[0] as ResolvedModel;

  async function fromAnyModel(request: ModelRequest): Promise<ModelResponse> {
    for (let index = 0; ; index++) {
      model = call.models[index] as ResolvedModel;
      const isLast = index === call.models.length - 1;
      try {
        return await withRetries(
          call,
          model,
          request,
          signal,
          isLast ? LONGEST_WAIT_MS : LONGEST_WAIT_BEFORE_FALLBACK_MS,
        );
      } catch (error) {
        if (isLast || signal.aborted || !anotherModelMayHelp(error) || !call.stream.takeBack()) throw error;
        log('WARNING', 'A model failed; trying the next.', { model: model.name });
      }
    }
  }

  const invoke = call.middleware.reduceRight<typeof fromAnyModel>(
    (next, layer) => (request) => layer(request, next),
    fromAnyModel,
  );
  try {
    if (signal.aborted) throw aborted(signal);
    return { ...(await untilAborted(invoke(call.request), signal)), model: model.name };
  } finally {
    release();
  }
}

function anotherModelMayHelp(error: unknown): boolean {
  if (!(error instanceof RekindleError)) return true;
  return error.retryable || error.status === 'NOT_FOUND' || error.status === 'RESOURCE_EXHAUSTED';
}

async function withRetries(
  call: ModelCall,
  model: ResolvedModel,
  request: ModelRequest,
  signal: AbortSignal,
  longestWaitMs: number,
): Promise<ModelResponse> {
  for (let retries = 0; ; retries++) {
    try {
      return await attempt(call, model, request, signal);
    } catch (error) {
      if (!(error instanceof RekindleError) || !error.retryable || retries >= call.maxRetries) throw error;
      const backoffMs = FIRST_BACKOFF_MS * 2 ** retries * (0.5 + Math.random() / 2);
      const waitMs = error.retryAfterSeconds === undefined ? backoffMs : error.retryAfterSeconds * 1000;
      if (waitMs > Math.min(longestWaitMs, call.slot.timeLeft()) || !call.stream.takeBack()) throw error;
      await call.slot.wait(waitMs, signal);
    }
  }
}

async function attempt(
  { stream, slot }: ModelCall,
  model: ResolvedModel,
  request: ModelRequest,
  abortSignal: AbortSignal,
): Promise<ModelResponse> {
  if (request.tools.length > 0 && !model.info.supports.tools) {
    throw failedPrecondition(
      'tools-unsupported',
      `The model "${model.name}" does not support tools. Use one that does.`,
    );
  }
  const [provider, ...path] = model.name.split('/');
  const name = path.join('/') || model.name;
  const attributes = {
    'gen_ai.provider.name': provider === 'googleai' ? 'gcp.gemini' : provider,
    'gen_ai.request.model': name,
  };
  return traced('chat', name, attributes, async (span) => {
    const response = await model.generate(
      { ...request, config: { ...model.config, ...request.config } },
      { abortSignal, streamingRequested: stream.wanted, sendChunk: ({ content }) => stream.send(content) },
    );
    const usage = addUsage(NO_USAGE, response.usage);
    slot.spend(usage);
    span.setAttributes({
      'gen_ai.response.model': response.modelVersion,
      'gen_ai.response.finish_reasons': [response.finishReason ?? 'stop'],
      'gen_ai.usage.input_tokens': usage.inputTokens,
      'gen_ai.usage.output_tokens': usage.outputTokens,
    });
    return response;
  });
}
