import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { readMemberAccess } from '../../../src/webhooks/clusters/kubeconfig.js';
import { check } from '../../support/property.js';
import { placesIn } from '../../support/recorded-cases.js';
import { kubeconfigOf } from './fixtures.js';

const SECRET = 's3cret';
const sample = kubeconfigOf(
  { server: `https://me:${SECRET}@127.0.0.1:1/a`, 'proxy-url': `socks5://me:${SECRET}@127.0.0.1:1` },
  { token: SECRET, as: 'a', 'as-groups': ['b'] },
);

function assertSafeVerdict(text: string) {
  const result = readMemberAccess(Buffer.from(text), 'm1');
  if ('fault' in result) assert.doesNotMatch(result.fault, new RegExp(SECRET));
  else assert.ok(result.tls || Object.keys(result.headers).length === 0, 'no credentials without TLS');
}

await check(
  t,
  'a kubeconfig with any value in any field is read or refused, and no error shows a credential',
  fc.property(fc.noBias(fc.nat()), fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.webUrl()), (pick, value) => {
    const config = JSON.parse(sample);
    const places = placesIn(config);
    const [holder, key] = places[pick % places.length];
    holder[key] = value;
    assertSafeVerdict(JSON.stringify(config));
  }),
  1000,
);

await check(
  t,
  'so is one whose text is damaged',
  fc.property(
    fc.noBias(fc.nat(sample.length)),
    fc.nat(3),
    fc.constantFrom(...'"\\*&!%:@{[\n \0'),
    (at, cut, added) => assertSafeVerdict(sample.slice(0, at) + added + sample.slice(at + cut)),
  ),
  1000,
);
