import t from 'tap';
import { validateTypeConfig } from '../../support/kubefed.js';

function reviewKind(kind: string) {
  const targetType = { version: 'v1', kind, pluralName: 'as', scope: 'Cluster' };
  const federatedType = { ...targetType, group: 'a.b', kind: 'A' };
  return validateTypeConfig({
    metadata: { name: 'as' },
    spec: { targetType, federatedType, propagation: 'Enabled' },
  });
}

t.test('a kind is judged once lower-cased as Go does it', async (t) => {
  t.ok(reviewKind('\u0130ngress').allowed);
  t.ok(reviewKind('\u212aind').allowed);
  // The capital has two bytes and its small letter three.
  t.match(
    reviewKind('\u023a'.repeat(22)).message,
    ': must be no more than 63 characters,a DNS-1035 label must',
  );
  t.notMatch(reviewKind('\u023a'.repeat(21)).message, 'no more than');
});

t.test('any subresource has only its status checked', async (t) => {
  const write = { operation: 'UPDATE', subResource: 'scale' };
  t.ok(validateTypeConfig({ status: { propagationController: 'Running' } }, '0.8', write).allowed);
});

t.test('a request with no object says so', async (t) => {
  t.has(validateTypeConfig(null), {
    code: 400,
    message: 'there is no content to decode: request.object is missing',
  });
  t.has(validateTypeConfig('a'), { code: 400, message: 'object: expected an object, got a string' });
});
