import t from 'tap';
import { validateCluster } from '../../support/kubefed.js';

const clusterWith = (fields: object) => ({
  spec: { apiEndpoint: 'a:1', secretRef: { name: 'a' }, ...fields },
});

function reviewCondition(fields: object, version?: any) {
  const condition = { type: 'Ready', status: 'True', lastProbeTime: '2024-01-23T04:14:07Z', ...fields };
  const write = { operation: 'UPDATE', subResource: 'status' };
  return validateCluster({ status: { conditions: [condition] } }, version, write);
}

t.test('proxyURL exists from 0.7', async (t) => {
  const cluster = clusterWith({ proxyURL: '192.0.2.1:3128' });
  t.ok(validateCluster(cluster, '0.6').allowed);
  t.match(
    validateCluster(cluster, '0.7').message,
    /^spec.proxyURL: Invalid value: "192.0.2.1:3128": must be a URL/,
  );
});

t.test('ConfigMalformed exists from 0.9.2', async (t) => {
  t.notOk(reviewCondition({ type: 'ConfigMalformed' }, '0.9').allowed);
  t.ok(reviewCondition({ type: 'ConfigMalformed' }, '0.9.2').allowed);
});

t.test('times', async (t) => {
  t.equal(
    reviewCondition({ lastProbeTime: '0001-01-01T00:00:00Z' }).message,
    'status.conditions[0].lastProbeTime: Required value',
  );
  t.has(reviewCondition({ lastTransitionTime: '' }), {
    code: 400,
    message:
      'object.status.conditions[0].lastTransitionTime: expected an RFC 3339 time, such as 2024-01-23T04:14:07Z',
  });
});

t.test('the spec', async (t) => {
  t.equal(validateCluster(clusterWith({ caBundle: 'QQ' })).message, 'object.spec.caBundle: expected base64');
  t.equal(
    validateCluster(clusterWith({ disabledTLSValidations: [null, '*'] })).message,
    '[spec.disabledTLSValidations: Required value, spec.disabledTLSValidations: Invalid value: "*": ' +
      'when * is specified, it is expected to be the only option in list]',
  );
  t.ok(validateCluster({ ...clusterWith({}), status: { conditions: [null] } }).allowed, 'is judged alone');
});
