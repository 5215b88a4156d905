import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { Cache } from '../../../functions/kit/common/cache.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test('a cache keeps what was used last within its weight, and anything that is still in use', async () => {
  const cache = new Cache(2);
  const inUse = {};
  cache.keep('a', {}, 1);
  cache.keep('b', {}, 1);
  cache.keep('a', cache.get('a'), 1);
  cache.keep('c', {}, 1);
  cache.keep('huge', {}, 3);
  cache.keep('huge, in use', inUse, 3);
  await setImmediate();
  collectGarbage();
  expect(['a', 'b', 'c', 'huge'].filter((key) => cache.get(key))).toEqual(['a', 'c']);
  expect(cache.get('huge, in use')).toBe(inUse);
});
