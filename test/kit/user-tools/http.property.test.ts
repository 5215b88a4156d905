import { validateHeaderValue } from 'node:http';
import fc from 'fast-check';
import { RekindleError } from 'rekindle';
import { expect, test } from 'vitest';
import { stringifyExact } from '../../../functions/kit/user-tools/exact-json.js';
import { buildRequest } from '../../../functions/kit/user-tools/http/build-request.js';
import { resultOf } from '../../../functions/kit/user-tools/http/result.js';
import { exactArguments } from '../../../functions/kit/user-tools/long-integers.js';
import { redactor } from '../../../functions/kit/user-tools/secrets/redact.js';
import { check } from '../../support/property.js';

const { constantFrom: oneOf } = fc;
const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const made = (...pieces) => fc.array(oneOf(...pieces), { maxLength: 12 }).map((all) => all.join(''));
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  made(...'a/.%?#&=[]{}"\\ \r\n\ud83d', '%2e', '__proto__', '1790000000000000123'),
);

/** A clear refusal comes back as a value. Any other exception fails the test. */
async function outcomeOf(work) {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof RekindleError)) throw error;
    expect(error.message.length).toBeLessThan(2500);
    return { refused: error.message };
  }
}

test('any arguments give a request to the same place, of a size that follows theirs, or a refusal', async () => {
  const style = optional(oneOf('form', 'simple', 'deepObject', 'pipeDelimited', 'json', 'constructor'));
  const format = fc.record({ style, explode: optional(fc.boolean()) });
  const parameter = fc
    .tuple(oneOf('b', 'c'), oneOf('query', 'header', 'cookie'), format)
    .map(([name, place, rest]) => ({ argument: name, name, in: place, ...rest }));
  const body = fc.record({
    encoding: oneOf('json', 'form', 'multipart', 'text'),
    argument: optional(oneOf('c')),
    styles: optional(fc.record({ b: format })),
  });
  const endpoint = fc.record({
    method: oneOf('POST'),
    url: oneOf('', '{a}', '{+a}/x', 'x{/a*}', 'x{;a*}', 'x{.a}', '{a:3}', '?v=1{&a*}').map(
      (rest) => `https://api.example.test/v1/${rest}`,
    ),
    multiSegment: optional(oneOf(['a'])),
    headers: optional(oneOf({ 'x-b': 'is {b}' })),
    parameters: fc.array(parameter, { maxLength: 2 }),
    body: optional(body),
  });
  const repeated = fc
    .tuple(fc.nat(3000), fc.nat(3000))
    .map(([n, m]) => ({ ['k'.repeat(n)]: Array(m).fill(0) }));
  const value = fc.oneof(
    text,
    text,
    fc.jsonValue(),
    fc.array(text),
    fc.dictionary(text, fc.array(text)),
    repeated,
  );
  const input = fc.dictionary(fc.oneof(oneOf('a', 'b', 'c'), oneOf('a'), text), value, { maxKeys: 4 });
  let built = 0;
  await check(
    fc.asyncProperty(endpoint, input, async (endpoint, input) => {
      const { value: request } = await outcomeOf(() =>
        buildRequest(endpoint, exactArguments(input, {}), 10_000),
      );
      if (!request) return;
      built++;
      expect(request.url.href).toMatch(/^https:\/\/api\.example\.test\/v1\/[^#]{0,16384}$/);
      for (const [name, each] of Object.entries(request.headers)) validateHeaderValue(name, each);
      const allowed = 2 ** 22 + 50 * JSON.stringify(input).length;
      expect(JSON.stringify(request).length).toBeLessThan(allowed);
    }),
    400,
  );
  expect(built).toBeGreaterThan(40);
});

function read(bytes, { type, status = 200, size = Infinity, pick }) {
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
  const response = { status, headers: { 'content-type': type }, body: chunks() };
  const credentials = { redact: redactor([]), missing: [] };
  const policy = { limits: { maxResponseEntries: 1000 } };
  return outcomeOf(() => resultOf({ endpoint: { method: 'GET' }, pick }, response, credentials, policy));
}

test('any response gives a result or a refusal, the same however it is split', async () => {
  const nested = fc.nat(3000).map((depth) => '['.repeat(depth) + ']'.repeat(depth));
  const texts = fc.oneof(text, fc.json(), nested, made(...'{}[]",:\\-e.0', '12345678901234567', '"a":'));
  const bytes = fc.oneof(
    fc.uint8Array(),
    ...['utf8', 'utf16le'].map((as) => texts.map((each) => Buffer.from(each, as))),
  );
  const charset = oneOf(
    '',
    'utf-8',
    'latin1',
    'utf-16',
    'utf-16be',
    'gbk',
    'euc-kr',
    'iso-2022-jp',
    'iso-2022-kr',
    'x',
  );
  const type = fc
    .tuple(oneOf('application/json', 'text/csv', 'application/x', ''), charset)
    .map((all) => all.join(';charset='));
  const pick = optional(fc.oneof(oneOf('a', '0.0', '$'), fc.array(text, { minLength: 1 })));
  const how = fc.record({ type, status: oneOf(200, 200, 404), pick });
  await check(
    fc.asyncProperty(bytes, how, fc.integer({ min: 1, max: 9 }), async (bytes, how, size) => {
      const whole = JSON.stringify(await read(bytes, how));
      expect(whole.length).toBeLessThan(1000 + 8 * bytes.length + 8 * JSON.stringify(how).length);
      expect(JSON.stringify(await read(bytes, { ...how, size }))).toBe(whole);
    }),
    400,
  );
});

test('JSON keeps every digit, written and read', async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.bigInt(),
      fc.double({ min: -1e15, max: 1e15, noNaN: true }),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.record({ id: tie('value') }),
    ),
  }));
  const asRead = (_key, each) =>
    typeof each !== 'bigint' ? each : Number.isSafeInteger(Number(each)) ? Number(each) : String(each);
  await check(
    fc.asyncProperty(value, async (value) => {
      const { value: got } = await read(Buffer.from(stringifyExact(value)), { type: 'application/json' });
      expect(JSON.stringify(got)).toBe(JSON.stringify(value, asRead));
    }),
    300,
  );
});

const hex = (code, width) => code.toString(16).padStart(width, '0');
const NAMED = { '&': '&amp;', '"': '&quot;', '+': '&plus;', '/': '&sol;', '=': '&equals;' };
const ESCAPERS = [
  (character) => Buffer.from(character).toString('hex').replace(/../g, '%$&'),
  (character) => Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  (character) => `&#${character.codePointAt(0)};`,
  (character) => NAMED[character] ?? `&#x${hex(character.codePointAt(0), 1).toUpperCase()};`,
  (character) => character.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`),
  (character) => JSON.stringify(character).slice(1, -1).replace('/', '\\/'),
];

/** Escapes some of the characters, each in a way of its own. */
const escaped = (value, choices) =>
  Array.from(value, (character, at) => ESCAPERS[choices[at % choices.length]]?.(character) ?? character).join(
    '',
  );

test('a secret is removed whichever of its characters are escaped, and the text around it is kept', () => {
  const secret = fc
    .string({ unit: oneOf(...'abcXYZ019+/=-_~ "&<é東🔑'), minLength: 8, maxLength: 60 })
    .filter((each) => /[a-z].*\d/i.test(each));
  const choices = fc.array(fc.nat(2 * ESCAPERS.length), { minLength: 1, maxLength: 20 });
  const layer = oneOf(String, encodeURIComponent, (each) => JSON.stringify(each).slice(1, -1));
  const around = made('%20', '&amp;', '&nbsp;', '\\n', '%E6%9D%B1', '&#128273;', '%', 'ü');
  check(
    fc.property(secret, fc.boolean(), choices, layer, around, (secret, asBase64, choices, layer, around) => {
      const echo = layer(escaped(asBase64 ? Buffer.from(secret).toString('base64') : secret, choices));
      const redact = redactor([secret]);
      expect(redact(`${around}(${echo})${around}`)).toBe(`${around}([redacted])${around}`);
      expect(redact(around)).toBe(around);
    }),
    500,
  );
});

test('a secret of any characters is removed from any text, which grows by labels alone', () => {
  const secret = fc
    .oneof(fc.string({ minLength: 1 }), made('%2B', '&amp;', '\\n', '\\', '%', '25', 'k'))
    .filter(Boolean);
  const layer = oneOf(String, encodeURIComponent, JSON.stringify, (each) => each.replaceAll('&', '&amp;'));
  check(
    fc.property(secret, text, layer, (secret, around, layer) => {
      const given = `${around} ${layer(secret)} ${around}`;
      const parts = redactor([secret])(given).split('[redacted]');
      expect(parts.length).toBeGreaterThan(1);
      expect(parts.filter((part) => part.includes(secret))).toEqual([]);
      expect(parts.join('').length).toBeLessThan(given.length);
    }),
    500,
  );
});
