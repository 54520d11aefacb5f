import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { KUBEFED_VERSIONS, VERSION_RULES } from '../../../src/webhooks/kubefed/versions.js';
import { defaultConfig, defaulted, validateConfig } from '../../support/kubefed.js';
import { check } from '../../support/property.js';

const FUTURE = fc.constantFrom('x', { a: [1, null] });

/** Each field may be there, null or absent, and an unknown one may stand beside them. */
function partial(fields: Record<string, fc.Arbitrary<unknown>>) {
  const nullable = Object.entries(fields).map(([name, value]) => [name, fc.option(value)]);
  return fc.record<any>({ ...Object.fromEntries(nullable), future: FUTURE }, { requiredKeys: [] });
}

function specOf({ duration, timings, count, choice, gates }: any) {
  return partial({
    scope: choice('Cluster', 'Namespaced'),
    controllerDuration: partial({
      availableDelay: duration,
      unavailableDelay: duration,
      cacheSyncTimeout: duration,
    }),
    leaderElect: partial({ ...timings, resourceLock: choice('configmaps', 'endpoints') }),
    featureGates: gates,
    clusterHealthCheck: partial({
      period: duration,
      failureThreshold: count,
      successThreshold: count,
      timeout: duration,
    }),
    syncController: partial({
      maxConcurrentReconciles: count,
      adoptResources: choice('Enabled', 'Disabled'),
    }),
    statusController: partial({ maxConcurrentReconciles: count }),
  });
}

const durations = (min: number, max: number, ...units: string[]) =>
  fc
    .tuple(fc.integer({ min, max }), fc.constantFrom('', '.5', '.000'), fc.constantFrom(...units))
    .map((parts) => parts.join(''));
const versions = fc.constantFrom(...KUBEFED_VERSIONS);

const anyDuration = durations(-100, 5000, 'ns', 'us', 'ms', 's', 'm', 'h');
const anyChoice = (...values: string[]) =>
  fc.oneof(fc.constantFrom(...values), fc.string({ unit: 'binary' }));
const anyGate = partial({
  name: anyChoice(...Object.keys(VERSION_RULES['0.6'].gates)),
  configuration: anyChoice('Enabled'),
});
const anyConfig = partial({
  spec: specOf({
    duration: anyDuration,
    timings: { leaseDuration: anyDuration, renewDeadline: anyDuration, retryPeriod: anyDuration },
    count: fc.integer(),
    choice: anyChoice,
    gates: fc.array(fc.option(anyGate)),
  }),
});

/** Whatever is set is right, alone and beside any default. */
const soundSpec = (version: keyof typeof VERSION_RULES) =>
  specOf({
    duration: durations(1, 5000, 'ms', 's', 'h'),
    timings: {
      leaseDuration: durations(15, 99, 's', 'm'),
      renewDeadline: durations(7, 14, 's'),
      retryPeriod: durations(1, 5, 's', 'ms'),
    },
    count: fc.integer({ min: 1 }),
    choice: fc.constantFrom,
    gates: fc
      .shuffledSubarray(Object.keys(VERSION_RULES[version].gates))
      .map((names) => names.map((name) => ({ name, configuration: 'Disabled' }))),
  });

const countFutures = (config: object) => JSON.stringify(config).split('"future":').length;

t.test('defaulting', async (t) => {
  await check(
    t,
    'is idempotent',
    fc.property(anyConfig, versions, (config, version) => {
      assert.deepEqual(defaultConfig(defaulted(config, version), version), { allowed: true });
    }),
    1000,
  );
  await check(
    t,
    'keeps unknown fields, and leaves the request as it was',
    fc.property(anyConfig, versions, (config, version) => {
      const before = JSON.stringify(config);
      assert.equal(countFutures(defaulted(config, version)), countFutures(config));
      assert.equal(JSON.stringify(config), before);
    }),
  );
  await check(
    t,
    'makes a config with a valid scope valid',
    fc.property(
      versions.chain((version) => fc.tuple(fc.constant(version), soundSpec(version))),
      ([version, spec]) => {
        const config = defaulted({ spec: { ...spec, scope: spec.scope ?? 'Cluster' } }, version);
        assert.deepEqual(validateConfig(config, version), { allowed: true });
      },
    ),
    1000,
  );
});
