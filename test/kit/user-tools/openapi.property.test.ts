import fc from 'fast-check';
import { RekindleError } from 'rekindle';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { Allowance } from '../../../functions/kit/common/allowance.js';
import { parseJsonInSlices } from '../../../functions/kit/user-tools/json-slices.js';
import { memoryToolStore, withToolStore } from '../../../functions/kit/user-tools/memory-store.js';
import { parseYaml } from '../../../functions/kit/user-tools/openapi/yaml.js';
import { check } from '../../support/property.js';
import { api, body, object, parameter, ref, string } from './openapi-support.js';
import { app } from './support.js';

const Item = {
  allOf: [
    object({ id: { ...string, readOnly: true } }),
    object({ parts: { type: 'array', items: ref('Item') } }, ['id']),
  ],
};
const form = {
  schema: object({ tags: { type: 'array', items: { ...string, enum: ['a'] } } }),
  encoding: { tags: { style: 'deepObject' } },
};
const responses = { 200: { content: { 'application/vnd.shop+json': { schema: ref('Item') } } } };
const SAMPLES = [
  api(
    {
      '/items/{id}': {
        parameters: [parameter('id', 'path')],
        get: {
          operationId: 'read',
          parameters: [parameter('X-A', 'header'), parameter('q', 'query')],
          responses,
        },
        put: body(ref('Item')),
        post: { requestBody: { content: { 'multipart/form-data': form } } },
      },
    },
    {
      servers: [{ url: 'https://{host}/v1', variables: { host: { default: 'api.example.test' } } }],
      security: [{ key: [] }],
      components: {
        schemas: { Item },
        securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'key' } },
      },
    },
  ),
  {
    swagger: '2.0',
    host: 'api.example.test',
    consumes: ['application/json'],
    security: [{ key: [] }],
    securityDefinitions: { key: { type: 'oauth2', flow: 'implicit' } },
    definitions: { Item: object({ parent: { $ref: '#/definitions/Item' } }) },
    paths: {
      '/items/{id}': {
        parameters: [{ name: 'id', in: 'path', type: 'integer' }],
        put: {
          produces: ['text/csv'],
          parameters: [{ name: 'item', in: 'body', schema: { $ref: '#/definitions/Item' } }],
        },
        post: {
          parameters: [
            { name: 'tags', in: 'formData', type: 'array', items: string, collectionFormat: 'pipes' },
          ],
        },
      },
    },
  },
];

const placesIn = (value, path = []) =>
  typeof value === 'object' && value
    ? Object.keys(value).flatMap((key) => [[...path, key], ...placesIn(value[key], [...path, key])])
    : [];
const WORDS =
  `$ref type items allOf oneOf not properties required enum pattern default nullable readOnly content schema name in style
  servers url query get object array file body path cookie constructor toString / {a} {+id} ( . .. application/json text/plain`.split(
    /\s+/,
  );

/** A sample in which some parts have been replaced, by rubbish or by references to its other parts. */
const damaged = fc.constantFrom(...SAMPLES.map((each) => JSON.stringify(each))).chain((json) => {
  const place = fc.constantFrom(...placesIn(JSON.parse(json)));
  const word = fc.constantFrom(...WORDS);
  const pointer = place.map((path) => ({
    $ref: `#/${path.map((key) => key.replaceAll('/', '~1')).join('/')}`,
  }));
  const leaf = fc.oneof(word, pointer, fc.jsonValue({ maxDepth: 1, stringUnit: 'grapheme' }));
  const value = fc.oneof(leaf, fc.array(leaf, { maxLength: 3 }), fc.dictionary(word, leaf, { maxKeys: 3 }));
  return fc.array(fc.tuple(place, fc.option(word), value), { minLength: 1, maxLength: 4 }).map((edits) => {
    const document = JSON.parse(json);
    for (const [path, other, replacement] of edits) {
      const parent = path.slice(0, -1).reduce((at, key) => at?.[key], document);
      const key = other && WORDS.indexOf(other) % 2 ? other : path.at(-1);
      if (typeof parent === 'object' && parent) parent[key] = structuredClone(replacement);
    }
    return JSON.parse(JSON.stringify(document));
  });
});

const userTools = app({ allowHosts: ['api.example.test'] });
const refusal = (error) => {
  if (!(error instanceof RekindleError)) throw error;
  return error.message;
};

/** What an import offers, and the URL that each tool would call. */
const outcomeOf = (document) =>
  withToolStore(memoryToolStore(), async () => {
    const { skipped } = await userTools.importOpenApi('me', 'shop', { document });
    const tools = (await userTools.load('me')).map(async ({ name, definition: { input, config } }) => {
      const checked = await input.check({ id: '1' });
      const request = await (async () => config.requestMetadata({ id: '1', q: ['a'], tags: ['a'] }))().catch(
        refusal,
      );
      return { name, schema: input.json(), checked, request };
    });
    return { skipped, tools: await Promise.all(tools) };
  }).catch(refusal);

test('a damaged document gives tools or a refusal, the same as JSON and as YAML', async () => {
  let tools = 0;
  await check(
    fc.asyncProperty(damaged, async (document) => {
      const json = JSON.stringify(document);
      const outcome = await outcomeOf(json);
      expect(JSON.stringify(outcome).length).toBeLessThan(50 * json.length);
      expect(await outcomeOf(stringify(document))).toEqual(outcome);
      tools += outcome.tools?.length ?? 0;
    }),
    100,
  );
  expect(tools).toBeGreaterThan(100);
});

test('YAML with slips of the keyboard gives tools or a refusal', async () => {
  const slip = fc.tuple(
    fc.nat(1500),
    fc.nat(3),
    fc.constantFrom(...'\n\t :-[]{}"\'#&*!|>?%', '', '<<: ', '&a ', '*a ', '\n---\n'),
  );
  await check(
    fc.asyncProperty(
      fc.constantFrom(...SAMPLES),
      fc.array(slip, { minLength: 1, maxLength: 3 }),
      async (sample, slips) => {
        const text = slips.reduce(
          (all, [at, cut, typed]) => all.slice(0, at) + typed + all.slice(at + cut),
          stringify(sample),
        );
        const outcome = await outcomeOf(text);
        if (typeof outcome === 'string') expect(outcome).toMatch(/^(document|baseUrl): /);
      },
    ),
    100,
  );
});

test('YAML read in slices gives what it gives when read whole', async () => {
  const value = fc.jsonValue({ maxDepth: 4 }).filter((each) => !/__proto__|<</.test(JSON.stringify(each)));
  await check(
    fc.asyncProperty(
      fc.array(value, { minLength: 8 }),
      fc.constantFrom({}, { indentSeq: false }, { collectionStyle: 'flow' }),
      fc.nat(400),
      async (values, style, padding) => {
        // The padding moves the end of the first slice through the rest, in which the same objects become aliases.
        const document = {
          padding: Array(200 + padding).fill(0),
          values: [values, structuredClone(values), { values }],
        };
        const text = stringify(document, style);
        expect(await parseYaml(text, new Allowance(), () => {})).toEqual(parse(text));
      },
    ),
    40,
  );
});

test('JSON read in slices gives what it gives when read whole', async () => {
  const filler = fc
    .tuple(fc.constantFrom('a', '",', '\\', ':{['), fc.nat(40_000))
    .map(([piece, count]) => piece.repeat(count));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      filler,
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(fc.string(), tie('value'), { maxKeys: 3 }),
    ),
  }));
  await check(
    fc.asyncProperty(fc.array(value, { maxLength: 4 }), fc.nat(2), async (values, indent) => {
      const text = JSON.stringify({ values }, null, indent);
      const read = await parseJsonInSlices(text, () => {});
      expect(JSON.stringify(read, null, indent) === text).toBe(true);
      await expect(parseJsonInSlices(text.replace(/](\s*})$/, '$1'), () => {})).rejects.toThrow(SyntaxError);
    }),
    30,
  );
});
