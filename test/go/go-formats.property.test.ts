import fc from 'fast-check';
import t from 'tap';
import { MAX_MESSAGE_LENGTH } from '../../src/admission/response.js';
import { isBase64 } from '../../src/go/base64.js';
import { labelFault, subdomainFault } from '../../src/k8s/dns-name.js';
import { formatDuration, parseDuration } from '../../src/go/duration.js';
import { utf8Bytes, quote, simpleLowerCase } from '../../src/go/go-string.js';
import { parseServerUrl } from '../../src/go/go-url.js';
import { parseTime } from '../../src/go/rfc3339.js';
import { OUR_ANSWER } from '../support/go-answers.js';
import { check } from '../support/property.js';

const anyText = fc.string({ unit: 'binary' });
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units) });

t.test('durations', async (t) => {
  const ofAnySize = fc
    .tuple(fc.bigInt({ min: 1n - 2n ** 63n, max: 2n ** 63n - 1n }), fc.bigInt({ min: 0n, max: 18n }))
    .map(([value, digits]) => value / 10n ** digits);
  await check(
    t,
    'the canonical form reads back as the same value',
    fc.property(ofAnySize, (value) => parseDuration(formatDuration(value)) === value),
  );
});

t.test('strings', async (t) => {
  await check(
    t,
    'a quoted string is one printable line, closed only at its end',
    fc.property(anyText, (text) => /^"([^"\\\p{C}\p{Zl}\p{Zp}]|\\.)*"$/u.test(quote(text))),
  );
  await check(
    t,
    'lower-casing goes one code point to one',
    fc.property(anyText, (text) => [...simpleLowerCase(text)].length === [...text].length),
  );
  await check(
    t,
    'keys order as UTF-8 does',
    fc.property(anyText, anyText, (a, b) => {
      return utf8Bytes(a) < utf8Bytes(b) === Buffer.compare(Buffer.from(a), Buffer.from(b)) < 0;
    }),
  );
});

t.test('DNS names', async (t) => {
  const label = /^[a-z]([-a-z0-9]*[a-z0-9])?$/;
  const subdomain = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
  await check(
    t,
    'the checks agree with the patterns that their messages quote',
    fc.property(textOf(...'aaz09-.A'), (name) => {
      return !labelFault(name) === label.test(name) && !subdomainFault(name) === subdomain.test(name);
    }),
    2000,
  );
});

t.test('URLs', async (t) => {
  await check(
    t,
    'a server address gives a fault, or a scheme and a port of digits',
    fc.property(textOf(...'a1:/@[]%?#. ', 'http://', '%25'), (text) => {
      const url = parseServerUrl(text);
      return 'fault' in url ? url.fault !== '' : url.scheme !== '' && /^\d*$/.test(url.port);
    }),
    2000,
  );
});

t.test('times and base64', async (t) => {
  const dates = fc.date({ min: new Date('0000-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true });
  await check(
    t,
    'an ISO time reads back as the same instant',
    fc.property(dates, (date) => {
      const { seconds, nanoseconds } = parseTime(date.toISOString())!;
      return seconds * 1000 + nanoseconds / 1e6 === date.getTime();
    }),
  );
  await check(
    t,
    'encoded bytes are base64, and are not once cut short',
    fc.property(fc.uint8Array({ minLength: 1 }), (bytes) => {
      const encoded = Buffer.from(bytes).toString('base64');
      return isBase64(encoded) && !isBase64(encoded.slice(0, -1));
    }),
  );
});

// Backtracking or recursion would show here as a hang or a stack overflow.
t.test('every parser gets through a megabyte', async (t) => {
  const shapes = ['0', 'a', 'a.', '1s', '%', '%25', '/', '\x01', '\u03a3'];
  const texts = shapes.map((unit) => `${unit.repeat(2 ** 20 / unit.length)}!`);
  texts.push(`0.${'0'.repeat(2 ** 20)}1s`, `2024-01-23T04:14:07.${'1'.repeat(2 ** 20)}Z`);
  for (const [name, answerTo] of Object.entries(OUR_ANSWER)) {
    t.doesNotThrow(() => texts.forEach((text) => answerTo(text)), name);
  }
});

t.test('a huge text is quoted only in part, but further than a reply shows', async (t) => {
  const quoted = quote('a'.repeat(2 ** 20));
  t.match(quoted, /^"a+"\.\.\.$/);
  t.ok(quoted.indexOf('"', 1) > MAX_MESSAGE_LENGTH);
});
