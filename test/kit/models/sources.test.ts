import { rekindle } from 'rekindle';
import { fromAiSdk } from 'rekindle/ai-sdk';
import { testFlow } from 'rekindle/testing';
import { expect, test } from 'vitest';
import { withGemini } from '../../support/gemini.js';

const FIRST = 'Crème brûlée 🍮 is French.';
const SECOND = '抹茶 is Japanese.';
const TEXT = `${FIRST} ${SECOND} ${FIRST}`;
const bytes = (text) => Buffer.byteLength(text);
const web = (name) => ({ web: { uri: `https://${name}.example/`, title: name } });
const after = (before, text, ...groundingChunkIndices) => ({
  segment: { startIndex: bytes(before) || undefined, endIndex: bytes(before + text), text },
  groundingChunkIndices,
});
const grounding = {
  groundingChunks: [web('a'), web('b'), { retrievedContext: { text: 'Tea.' } }],
  groundingSupports: [
    after('', FIRST, 0),
    after(`${FIRST} `, SECOND, 0, 1),
    after(`${FIRST} ${SECOND} `, FIRST, 1),
  ],
  searchEntryPoint: { renderedContent: '<div>desserts</div>' },
};
const at = (start, text) => ({ start, end: start + text.length, text });
const SOURCES = [
  { url: 'https://a.example/', title: 'a', citations: [at(0, FIRST), at(TEXT.indexOf(SECOND), SECOND)] },
  {
    url: 'https://b.example/',
    title: 'b',
    citations: [at(TEXT.indexOf(SECOND), SECOND), at(TEXT.lastIndexOf(FIRST), FIRST)],
  },
  { passage: 'Tea.', citations: [] },
];
const thought = { text: 'Réfléchissons.', thought: true };

test.each([
  ['unstreamed', undefined],
  ['streamed', () => {}],
])('citations point at the right text after accents, emoji and reasoning, %s', async (_mode, onChunk) => {
  const parts = [thought, { text: TEXT.slice(0, 9) }, { text: TEXT.slice(9) }];
  const { ai } = await withGemini([{ parts, grounding }]);
  const response = await ai.generate({ prompt: 'hi', onChunk });
  const expected = { sources: SOURCES, searchSuggestions: '<div>desserts</div>' };
  expect(response).toMatchObject({ text: TEXT, ...expected });
  expect(response.message.metadata).toEqual(expected);
});

test.each([
  [
    'counts within a later part',
    { partIndex: 2, endIndex: bytes(FIRST) },
    [at(TEXT.lastIndexOf(FIRST), FIRST)],
  ],
  [
    'quotes text that is not at its offsets',
    { startIndex: 1, endIndex: 4, text: SECOND },
    [at(TEXT.indexOf(SECOND), SECOND)],
  ],
  ['quotes text that is not in the answer', { endIndex: 4, text: 'Other' }, []],
  ['lies past the end', { startIndex: 5, endIndex: 900 }, []],
  ['ends inside a character', { endIndex: 3 }, []],
])('a segment that %s', async (_name, segment, citations) => {
  const { ai } = await withGemini([
    {
      parts: [thought, { text: `${FIRST} ${SECOND} ` }, { text: FIRST }],
      grounding: {
        groundingChunks: [web('a')],
        groundingSupports: [{ segment, groundingChunkIndices: [0, 7] }],
      },
    },
  ]);
  expect((await ai.generate('hi')).sources).toEqual([{ url: 'https://a.example/', title: 'a', citations }]);
});

test("a client finds sources in the thread's history, and the next request holds none", async () => {
  const { ai, requests } = await withGemini([{ text: TEXT, grounding }, 'Bye.']);
  const user = testFlow(ai.defineFlow('chat', async (text) => (await ai.chat().send(text)).sources));
  const { threadId } = await user.start('hi');
  expect((await user.start('Thanks', { threadId })).output).toEqual([]);
  expect((await user.get(threadId)).messages[1].metadata).toMatchObject({ sources: SOURCES });
  expect(JSON.stringify(requests[1].body)).not.toContain('example');
});

test("an AI SDK model's sources are listed once each", async () => {
  const source = { type: 'source', sourceType: 'url', id: '1', url: 'https://a.example/', title: 'a' };
  const parts = [
    source,
    { type: 'text-delta', id: '1', delta: 'Yes.' },
    source,
    { type: 'finish', finishReason: { unified: 'stop' } },
  ];
  const model = fromAiSdk({
    specificationVersion: 'v4',
    provider: 'p',
    modelId: 'm',
    doStream: async () => ({ stream: parts.values() }),
  });
  expect((await rekindle({ model }).generateStream('hi').response).sources).toEqual([
    { url: source.url, title: 'a', citations: [] },
  ]);
});
