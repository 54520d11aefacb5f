import t from 'tap';
import { defaultConfig, defaulted, validateConfig } from '../../support/kubefed.js';

const configWith = (fields: object) => ({
  spec: { ...defaulted({ spec: { scope: 'Cluster' } }).spec, ...fields },
});
const gateNames = (config: any) => config.spec.featureGates.map((gate: any) => gate.name);

t.test('each version has its own gates and fields', async (t) => {
  const summaryOf = (version: any) => {
    const { spec } = defaulted({}, version);
    const gates = spec.featureGates.map(
      (gate: any) => gate.name[0] + (gate.configuration === 'Enabled' ? '+' : '-'),
    );
    return [gates.join(''), 'statusController' in spec, 'cacheSyncTimeout' in spec.controllerDuration];
  };
  const expected = {
    '0.3': ['C+F+P+S+', false, false],
    '0.4': ['C+F+P+S+', false, false],
    '0.5': ['C-F-P+S+', false, false],
    '0.6': ['C-F-P+R-S+', false, false],
    '0.7': ['P+R-S+', false, false],
    '0.8': ['P+R-S+', true, false],
    '0.9': ['P+R-S+', true, true],
    '0.9.2': ['P+R-S+', true, true],
    '0.10': ['P+R-S+', true, true],
  };
  for (const [version, summary] of Object.entries(expected))
    t.strictSame(summaryOf(version), summary, version);
});

t.test("a later version's fields are unknown: not read, not respelt", async (t) => {
  t.ok(validateConfig(configWith({ statusController: 7 }), '0.7').allowed);
  const config = { spec: { controllerDuration: { cacheSyncTimeout: '300s' } } };
  t.equal(defaulted(config, '0.8').spec.controllerDuration.cacheSyncTimeout, '300s');
  t.equal(defaulted(config, '0.9').spec.controllerDuration.cacheSyncTimeout, '5m0s');
});

t.test('a field of the wrong type is named, by both webhooks', async (t) => {
  const cases: [object, string][] = [
    [{ scope: 1 }, 'scope: expected a string, got a number'],
    [{ leaderElect: [] }, 'leaderElect: expected an object, got an array'],
    [{ featureGates: {} }, 'featureGates: expected an array, got an object'],
    [{ featureGates: [null, 'a'] }, 'featureGates[1]: expected an object, got a string'],
    [{ featureGates: [{ name: true }] }, 'featureGates[0].name: expected a string, got a boolean'],
    [
      { clusterHealthCheck: { failureThreshold: 1.5 } },
      'clusterHealthCheck.failureThreshold: expected a 64-bit integer',
    ],
    [
      { clusterHealthCheck: { successThreshold: 1e19 } },
      'clusterHealthCheck.successThreshold: expected a 64-bit integer',
    ],
    [
      { clusterHealthCheck: { period: '1d' } },
      'clusterHealthCheck.period: expected a duration such as 90s or 1h30m ' +
        '(units ns, us, ms, s, m and h; 292 years at most), got "1d"',
    ],
  ];
  for (const [fields, message] of cases) {
    const denial = { allowed: false, code: 400, message: `object.spec.${message}` };
    t.strictSame([validateConfig(configWith(fields)), defaultConfig(configWith(fields))], [denial, denial]);
  }
  t.ok(validateConfig(configWith({ statusController: { maxConcurrentReconciles: 2 ** 60 } })).allowed);
});

t.test("leader election's timings are explained in durations", async (t) => {
  const leaderElect = { leaseDuration: '60s', renewDeadline: '1m', retryPeriod: '50s', resourceLock: '' };
  t.equal(
    validateConfig(configWith({ leaderElect })).message,
    '[spec.leaderElect.leaseDuration: Invalid value: "1m0s": leaseDuration must be greater than renewDeadline, ' +
      'spec.leaderElect.renewDeadline: Invalid value: "1m0s": renewDeadline must be greater than ' +
      'retryPeriod*JitterFactor(1.2), spec.leaderElect.resourceLock: Required value]',
  );
});

t.test('an update', async (t) => {
  const update = (oldObject: unknown) =>
    validateConfig(configWith({}), '0.8', { operation: 'UPDATE', oldObject });
  t.ok(update({ spec: { scope: 'cluster' } }).allowed, 'may correct a misspelt scope');
  t.ok(update(configWith({ leaderElect: { retryPeriod: '1d' } })).allowed, 'or a bad duration');
  t.has(update(null), { code: 400, message: 'there is no content to decode: request.oldObject is missing' });
});

t.test('a null gate is an empty one', async (t) => {
  const config = configWith({ featureGates: [null, null] });
  t.equal(
    validateConfig(config).message,
    '[spec.featureGates.name: Required value, spec.featureGates.configuration: Required value, ' +
      'spec.featureGates.name: Duplicate value: ""]',
  );
  t.strictSame(defaulted(config).spec.featureGates[0], { name: '', configuration: '' });
});

t.test('spelling alone is never patched, but is put right along with a change', async (t) => {
  const config = configWith({
    scope: null,
    controllerDuration: { availableDelay: '90s', unavailableDelay: '1m' },
  });
  delete config.spec.featureGates[0].configuration;
  t.strictSame(defaultConfig(config), { allowed: true });

  const { spec } = defaulted({ spec: { ...config.spec, leaderElect: null } });
  t.strictSame(spec.controllerDuration, { availableDelay: '1m30s', unavailableDelay: '1m0s' });
  t.strictSame([spec.scope, spec.featureGates[0].configuration], ['', '']);
});

t.test('gates are sorted by bytes, and keep their unknown fields', async (t) => {
  const featureGates = [{ name: '\u{10000}' }, { name: '\uffff', note: { a: [1] } }];
  const config = defaulted({ spec: { featureGates } });
  t.strictSame(gateNames(config).slice(3), ['\uffff', '\u{10000}']);
  t.strictSame(config.spec.featureGates[3].note, { a: [1] });
});

t.test('huge input', async (t) => {
  const featureGates = Array.from({ length: 100_000 }, (_, index) => ({ name: `gate-${100_000 - index}` }));
  t.equal(defaulted({ spec: { featureGates } }).spec.featureGates.length, 100_003);
  t.equal(validateConfig(configWith({ featureGates })).code, 403);
  t.equal(validateConfig(configWith({ featureGates: Array(2_000_000).fill(1) })).code, 400);

  const deep = JSON.parse('['.repeat(100_000) + ']'.repeat(100_000));
  const { patch } = defaultConfig({ spec: { deep, leaderElect: { deep } } });
  t.ok(JSON.stringify(patch).length < 2000, 'the patch does not repeat unknown fields');
  t.has(defaultConfig({ spec: { featureGates: [{ deep }] } }), {
    code: 400,
    message: 'object.spec.featureGates: nested more than 100 levels deep',
  });
});
