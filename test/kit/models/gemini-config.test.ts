import { rekindle, z } from 'rekindle';
import { googleAI } from 'rekindle/gemini';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { call, withGemini } from '../../support/gemini.js';

afterEach(() => vi.unstubAllEnvs());

describe('config', () => {
  it('asks Google not to store the request, and sets nothing else', async () => {
    const { ai, requests } = await withGemini(['ok', 'ok']);
    await ai.generate('hi');
    await ai.generate({ prompt: 'hi', config: { store: true } });
    expect(requests.map(({ body }) => body.store)).toEqual([false, true]);
    expect(requests[0].body.generationConfig).toEqual({});
  });

  it('sends each field where Gemini expects it', async () => {
    const { ai, requests } = await withGemini(['ok']);
    const safetySettings = [{ category: 'HARM_CATEGORY_HARASSMENT', threshold: 'BLOCK_NONE' }];
    await ai.generate({
      model: googleAI.model('gemini-flash-latest', {
        maxOutputTokens: 5,
        thinkingConfig: { thinkingLevel: 'LOW' },
      }),
      system: 'Be brief.',
      prompt: 'hi',
      tools: [ai.dynamicTool({ name: 'note' }, () => 1)],
      config: {
        maxOutputTokens: 9,
        safetySettings,
        googleSearch: true,
        codeExecution: false,
        apiKey: 'another-key',
        version: 'gemini-4-hydrogen',
        functionCallingConfig: { mode: 'validated', allowedFunctionNames: ['note'] },
      },
    });
    const [{ model, apiKey, body }] = requests;
    expect([model, apiKey]).toEqual(['gemini-4-hydrogen', 'another-key']);
    expect(body.generationConfig).toEqual({ maxOutputTokens: 9, thinkingConfig: { thinkingLevel: 'LOW' } });
    expect(body).toMatchObject({
      safetySettings,
      systemInstruction: { parts: [{ text: 'Be brief.' }] },
      tools: [{ functionDeclarations: [{ name: 'note' }] }, { googleSearch: {} }],
      toolConfig: { functionCallingConfig: { mode: 'VALIDATED', allowedFunctionNames: ['note'] } },
    });
  });

  it.each([
    [undefined, 'VALIDATED', true],
    ['auto', 'VALIDATED', true],
    ['required', 'ANY', true],
    ['none', 'NONE', false],
  ])('with built-in tools and toolChoice %s, sends mode %s', async (toolChoice, mode, searches) => {
    const { ai, requests } = await withGemini(['ok', 'ok']);
    const options = { prompt: 'hi', toolChoice, config: { googleSearch: true } };
    await ai.generate({ ...options, tools: [ai.dynamicTool({ name: 'note' }, () => 1)] });
    await ai.generate(options);
    expect(requests[0].body.toolConfig.functionCallingConfig.mode).toBe(mode);
    expect(requests.map(({ body }) => JSON.stringify(body).includes('googleSearch'))).toEqual([
      searches,
      searches,
    ]);
  });

  it('runs the tools that a cache declares, and still sends the instructions', async () => {
    const { ai, requests } = await withGemini([call('note'), 'ok']);
    const note = vi.fn(() => 1);
    const config = { cachedContent: 'cachedContents/abc', labels: { team: 'shop' } };
    await ai.generate({
      system: 'Be brief.',
      prompt: 'hi',
      tools: [ai.dynamicTool({ name: 'note' }, note)],
      config,
    });
    expect(note).toHaveBeenCalledOnce();
    expect(requests[0].body).toMatchObject({
      ...config,
      contents: [{ parts: [{ text: 'Be brief.' }] }, { parts: [{ text: 'hi' }] }],
    });
  });

  it('sums cached tokens over the calls', async () => {
    const usage = { promptTokenCount: 5000, cachedContentTokenCount: 4096 };
    const { ai } = await withGemini([
      { ...call('note'), usage },
      { text: 'ok', usage },
    ]);
    const response = await ai.generate({ prompt: 'hi', tools: [ai.dynamicTool({ name: 'note' }, () => 1)] });
    expect(response.usage).toMatchObject({ inputTokens: 10_000, cachedTokens: 8192 });
  });

  it('asks for JSON on every turn but a forced call', async () => {
    const { ai, requests } = await withGemini([call('note'), '"yes"']);
    const tools = [ai.dynamicTool({ name: 'note' }, () => 1)];
    await ai.generate({ prompt: 'hi', tools, toolChoice: 'required', output: { schema: z.literal('yes') } });
    expect(requests.map(({ body }) => body.generationConfig)).toEqual([
      {},
      { responseMimeType: 'application/json', responseJsonSchema: { type: 'string', enum: ['yes'] } },
    ]);
  });

  it('asks for JSON in words where the model cannot mix it with tools', async () => {
    const { ai, requests } = await withGemini(['{"depth": 3}']);
    const { output } = await ai.generate({
      model: 'googleai/gemini-2.5-flash',
      prompt: 'hi',
      tools: [ai.dynamicTool({ name: 'note' }, () => 1)],
      output: { schema: z.object({ depth: z.number() }) },
    });
    expect(output).toEqual({ depth: 3 });
    expect(requests[0].body.systemInstruction.parts[0].text).toContain('"depth"');
  });

  it('counts reasoning as output, and takes the last usage of a stream', async () => {
    const usage = {
      promptTokenCount: 10,
      candidatesTokenCount: 3,
      thoughtsTokenCount: 7,
      totalTokenCount: 20,
    };
    const { ai } = await withGemini([{ text: 'a b c', usage }]);
    expect((await ai.generateStream('hi').response).usage).toEqual({
      inputTokens: 10,
      outputTokens: 10,
      totalTokens: 20,
    });
  });
});

describe('models', () => {
  it.each([
    ['gemini-9-unheard-of', true],
    ['models/gemini-3.8-flash', true],
    ['gemini-2.5-flash-preview-tts', false],
    ['gemini-3-pro-image-preview', false],
    ['text-embedding-004', false],
  ])('says whether %s supports tools', (name, tools) => {
    expect(googleAI.model(name).info.supports.tools).toBe(tools);
  });

  it.each(['../files', 'gemini-3.8-flash?x=', 'gemini 3', ''])('refuses the name %j', (name) => {
    expect(() => googleAI.model(name)).toThrow(/not a Gemini model's name/);
  });
});

describe('the key', () => {
  it('is read from the environment at each call, without the line break it was saved with', async () => {
    const { standIn } = await withGemini(['ok']);
    for (const name of ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_GENAI_API_KEY']) vi.stubEnv(name, '');
    const ai = rekindle({ plugins: [googleAI({ baseUrl: `${standIn.baseUrl}/` })], model: googleAI.model() });
    await expect(ai.generate('hi')).rejects.toMatchObject({ reason: 'missing-api-key' });

    vi.stubEnv('GOOGLE_GENAI_API_KEY', '\uFEFFlate-key\r\n');
    await ai.generate('hi');
    expect(standIn.requests[0].apiKey).toBe('late-key');
  });
});
