import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { formatJson } from '../../src/output/text.js';
import { check } from '../support/property.js';

const UNSAFE = [...'\0\r\x1b\x7f\x85\x9b\u061c\u200e\u200f\u2028\u2029\u202a\u202e\u2066\u2069'];

t.test('JSON output keeps its value, and holds nothing that a terminal would act on', async (t) => {
  const text = fc.string({ unit: fc.constantFrom(...UNSAFE, ...'a\n"\\联🙂') });
  const property = fc.property(fc.array(fc.tuple(text, text)), (entries) => {
    const value = Object.fromEntries(entries);
    const json = formatJson(value);
    return isDeepStrictEqual(JSON.parse(json), value) && !UNSAFE.some((char) => json.includes(char));
  });
  await check(t, 'for any keys and values', property);
});
