import fc from 'fast-check';
import t from 'tap';
import { parseCertificates } from '../../src/pki/x509.js';
import { decodeText } from '../../src/input/text-file.js';
import { clueFromDeployment } from '../../src/webhooks/kubefed/version-clues.js';
import { makeCertificates } from '../support/certificates.js';
import { check } from '../support/property.js';

t.test('text files', async (t) => {
  const line = fc.string({ unit: 'grapheme' }).filter((text) => !/[\0\r\n]/.test(text));
  const encodings = fc.constantFrom(
    (text: string) => Buffer.from(text),
    (text: string) => Buffer.from(`\ufeff${text}`),
    (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  );
  await check(
    t,
    'read the same however they were saved',
    fc.property(
      fc.array(line),
      encodings,
      fc.constantFrom('\n', '\r\n', '\r'),
      (lines, encode, end) => decodeText(encode(['#', ...lines].join(end))) === ['#', ...lines].join('\n'),
    ),
  );
  await check(
    t,
    'any bytes give a text with no carriage return',
    fc.property(fc.uint8Array(), (bytes) => !decodeText(bytes).includes('\r')),
  );
});

t.test('PEM', async (t) => {
  const { ca } = await makeCertificates();
  const cutShort = fc.nat(ca.cert.trim().length - 6).map((length) => `${ca.cert.slice(0, length)}\n`);
  const junk = fc.oneof(fc.string(), cutShort);
  await check(
    t,
    'every whole certificate is found, whatever lies between',
    fc.property(fc.array(fc.oneof(fc.constant(ca.cert), junk)), (parts) => {
      const whole = parts.filter((part) => part === ca.cert);
      return parseCertificates(parts.join('\n')).length === whole.length;
    }),
  );
});

t.test('image references', async (t) => {
  const versionOf = (image: string) =>
    clueFromDeployment({
      metadata: { name: 'a' },
      spec: { template: { spec: { containers: [{ name: 'a', image }] } } },
    })?.version;
  const name = fc.tuple(fc.domain(), fc.nat(65_535)).map(([host, port]) => `${host}:${port}/kubefed`);
  const digest = fc.constantFrom('', `@sha256:${'0'.repeat(64)}`);
  await check(
    t,
    'only the tag decides the version',
    fc.property(
      name,
      fc.integer({ min: 3, max: 8 }),
      digest,
      (name, minor, digest) =>
        versionOf(`${name}:v0.${minor}.0${digest}`) === `0.${minor}` &&
        versionOf(name + digest) === undefined,
    ),
  );
  await check(
    t,
    'any text gives a version or none',
    fc.property(fc.string({ unit: 'binary' }), (image) => /^(0\.\d+(\.\d)?)?$/.test(versionOf(image) ?? '')),
  );
});
