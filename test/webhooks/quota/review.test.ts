import t from 'tap';
import { OfflineCluster } from '../../../src/webhooks/offline.js';
import { WORKSPACE_QUOTA } from '../../../src/webhooks/quota/quota.js';
import {
  container,
  namespace,
  nativeQuota,
  pod,
  told,
  verdictOf,
  workspaceQuota,
} from '../../support/kubesphere-objects.js';

const DEV = namespace('dev', { 'kubesphere.io/workspace': 'w' });
const FULL = 'exceeded quota: w, requested: pods=1, used: pods=0, limited: pods=0';
const forbidden = (text: string, name = 'p') => `403 pods "${name}" is forbidden: ${text}`;
const limits = (amounts: object) => container({ limits: amounts });
const requests = (amounts: object) => container({ requests: amounts });
const podOf = (...containers: object[]) => pod({ containers });

function clusterWith(...quotas: any[]) {
  const cluster = new OfflineCluster([DEV, ...quotas]);
  return {
    create: (object: unknown = pod(), changes = {}) =>
      told(verdictOf('workspace-quota', cluster, { object }, changes)),
    status: async (name = 'w') => ((await cluster.objects.get(WORKSPACE_QUOTA, name)) as any).status,
  };
}

t.test('a Pod that fits is charged to the total and to its namespace', async (t) => {
  const quota = workspaceQuota({ 'limits.cpu': 4, secrets: 9 }, { 'limits.cpu': '3500m', secrets: 2 });
  const other = { namespace: 'other', used: { 'limits.cpu': '3' } };
  quota.status.namespaces = [{ namespace: 'dev', note: 'kept', used: { 'limits.cpu': '0.5' } }, other];
  const given = structuredClone(quota);
  const { create, status } = clusterWith(quota);
  t.equal(
    await create(podOf(limits({ cpu: 1 }))),
    forbidden('exceeded quota: w, requested: limits.cpu=1, used: limits.cpu=3500m, limited: limits.cpu=4'),
  );
  t.equal(await create(podOf(limits({ cpu: '500m' })), { dryRun: true }), 'admitted');
  t.strictSame(await status(), given.status, 'not on a denial or a dry run');
  t.equal(await create(podOf(limits({ cpu: 0.5 }))), 'admitted');
  t.strictSame(await status(), {
    total: { hard: given.status.total.hard, used: { 'limits.cpu': '4', secrets: 2 } },
    namespaces: [{ namespace: 'dev', note: 'kept', used: { 'limits.cpu': '1', secrets: '0' } }, other],
  });
  t.match(await create(podOf(limits({ cpu: '1m' }))), /used: limits.cpu=4,/, 'the next Pod sees the charge');
  t.strictSame(quota, given, "the caller's object is untouched");
});

t.test('what a Pod uses', async (t) => {
  async function usage(object: object, ...names: string[]) {
    const { create, status } = clusterWith(
      workspaceQuota(Object.fromEntries(names.map((name) => [name, '1E']))),
    );
    t.equal(await create(object), 'admitted');
    return Object.values((await status()).total.used);
  }
  const containers = [requests({ cpu: '100m' }), requests({ cpu: '200m' })];
  const withInit = (cpu: string) =>
    pod({ containers, initContainers: [requests({ cpu }), requests({ cpu })] });
  t.same(await usage(withInit('500m'), 'requests.cpu', 'cpu'), ['500m', '500m']);
  t.same(await usage(withInit('250m'), 'cpu'), ['300m']);
  const sidecar = { ...requests({ cpu: '100m' }), restartPolicy: 'Always' };
  t.same(await usage(pod({ containers, initContainers: [sidecar], overhead: { cpu: 1 } }), 'cpu'), ['300m']);

  const amounts = { 'ephemeral-storage': '1Gi', 'hugepages-2Mi': '4Mi', 'a.io/gpu': 2, 'kubernetes.io/x': 1 };
  const varied = podOf(container({ requests: amounts, limits: amounts }));
  t.same(await usage(varied, 'ephemeral-storage', 'limits.ephemeral-storage'), ['1Gi', '1Gi']);
  t.same(await usage(varied, 'hugepages-2Mi', 'requests.hugepages-2Mi', 'limits.hugepages-2Mi'), [
    '4Mi',
    '4Mi',
    '0',
  ]);
  t.same(await usage(varied, 'requests.a.io/gpu', 'a.io/gpu', 'requests.kubernetes.io/x'), ['2', '0', '0']);

  const deleted = (deletionTimestamp: string) =>
    pod({}, { deletionTimestamp, deletionGracePeriodSeconds: 30 });
  t.same(await usage({ ...pod(), status: { phase: 'Failed' } }, 'pods', 'count/pods'), ['0', '1']);
  t.same(await usage(deleted('2020-01-01T00:00:00Z'), 'pods', 'count/pods'), ['0', '1']);
  t.same(await usage(deleted('2999-01-01T00:00:00Z'), 'pods', 'count/pods'), ['1', '1']);
});

t.test('denials, in their order', async (t) => {
  const under = (quotas: any[], object?: object) => clusterWith(...quotas).create(object);
  const compute = workspaceQuota({ 'limits.memory': 1, 'limits.cpu': 1 });
  t.equal(await under([compute]), forbidden('failed quota: w: must specify limits.cpu,limits.memory'));
  t.equal(
    await under(
      [compute],
      pod({ containers: [limits({ cpu: 1, memory: 1 })], initContainers: [limits({ cpu: 1 })] }),
    ),
    forbidden('failed quota: w: must specify limits.memory'),
  );
  const uncounted = workspaceQuota({ pods: 10, secrets: 1, 'count/pods': 10 }, { pods: 0 });
  t.equal(await under([uncounted]), forbidden('status unknown for quota: w, resources: count/pods,pods'));
  t.equal(
    await under([nativeQuota({ pods: 0 }), workspaceQuota({ pods: 10 }, {})]),
    forbidden('status unknown for quota: w, resources: pods'),
  );
  t.equal(
    await under([workspaceQuota({ pods: 0 })], podOf(requests({ cpu: -1 }))),
    forbidden('quota usage is negative for resource(s): cpu,requests.cpu'),
  );
  t.equal(
    await under([workspaceQuota({ pods: 0 }), nativeQuota({ pods: 2 }, { pods: 2 })]),
    forbidden('exceeded quota: n, requested: pods=1, used: pods=2, limited: pods=2'),
  );
  t.equal(
    await under([workspaceQuota({ pods: 0, cpu: 1 }, { pods: 0, cpu: 2 })], podOf(requests({ cpu: 0 }))),
    forbidden('exceeded quota: w, requested: cpu=0,pods=1, used: cpu=2,pods=0, limited: cpu=1,pods=0'),
  );
});

t.test('which quotas count', async (t) => {
  const full = workspaceQuota({ pods: 0 });
  const selecting = (selector: object) => clusterWith({ ...full, spec: { selector } }).create();
  t.equal(await clusterWith().create(), 'admitted');
  t.equal(await clusterWith({ ...full, status: undefined }).create(), 'admitted', 'not one with no status');
  t.equal(await selecting({}), 'admitted');
  t.equal(await selecting({ ...full.spec.selector, tier: '' }), 'admitted');
  t.equal(await selecting({ 'kubernetes.io/metadata.name': 'dev' }), forbidden(FULL));
  t.equal(
    await clusterWith(nativeQuota({ pods: 0 }, undefined, { namespace: 'other' })).create(),
    'admitted',
  );
  t.equal(await clusterWith(full).create(pod({}, { namespace: 'unknown' })), 'admitted');

  const { create, status } = clusterWith(
    workspaceQuota({ pods: 5 }),
    nativeQuota({ pods: 0 }, undefined, { name: 'z' }),
  );
  t.match(await create(), /exceeded quota: z/);
  t.same((await status()).total.used, { pods: 0 }, 'a Pod that one quota refuses is charged to none');
});

t.test('scopes', async (t) => {
  const under = (scoping: object, spec = {}) =>
    clusterWith(workspaceQuota({ pods: 0 }, undefined, { scoping })).create(pod(spec));
  const priority = (operator: string, ...values: string[]) => ({
    scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator, values }] },
  });
  const high = { priorityClassName: 'high' };
  const cases: [scoping: object, holds: object, fails: object][] = [
    [{ scopes: ['Terminating'] }, { activeDeadlineSeconds: 0 }, {}],
    [{ scopes: ['NotTerminating'] }, { activeDeadlineSeconds: -1 }, { activeDeadlineSeconds: 5 }],
    [
      { scopes: ['BestEffort'] },
      { containers: [limits({ cpu: 0 })] },
      { initContainers: [requests({ memory: 1 })] },
    ],
    [
      { scopes: ['NotBestEffort'] },
      { containers: [limits({ cpu: 1 })] },
      { containers: [limits({ 'a.io/b': 1 })] },
    ],
    [{ scopes: ['PriorityClass'] }, high, {}],
    [priority('In', 'high', ''), high, {}],
    [priority('NotIn', 'high', ''), {}, high],
    [priority('DoesNotExist'), {}, high],
    [{ scopes: ['Terminating'], ...priority('Exists') }, { ...high, activeDeadlineSeconds: 1 }, high],
  ];
  for (const [scoping, holds, fails] of cases) {
    const answers = [await under(scoping, holds), await under(scoping, fails)];
    t.same(answers, [forbidden(FULL), 'admitted'], JSON.stringify(scoping));
  }
  t.equal(await under({ scopes: ['CrossNamespacePodAffinity'] }), 'admitted');
  for (const malformed of [
    priority('In'),
    priority('Exists', 'a'),
    priority('Like', 'a'),
    priority('In', 'a b'),
  ]) {
    t.match(await under(malformed), /^500 error matching scopes of quota w, err: \S/);
  }
});

t.test('requests', async (t) => {
  const { create } = clusterWith(workspaceQuota({ pods: 0 }));
  const others = [
    { operation: 'UPDATE' },
    { subResource: 'binding' },
    { namespace: '' },
    { kind: { kind: 'Secret' } },
  ];
  for (const changes of others) t.equal(await create(pod(), changes), 'admitted', JSON.stringify(changes));
  t.equal(await create(pod(), { name: '' }), forbidden(FULL));
  t.equal(await create(pod({}, { name: '', generateName: 'web-' })), forbidden(FULL, 'web-'));
  t.equal(await create({}, { namespace: 'dev' }), forbidden(FULL, 'Unknown'));
  t.match(await create(null, { namespace: 'dev' }), /^400 there is no content to decode/);
  t.match(
    await create(podOf(limits({ cpu: '1 core' }))),
    '400 object.spec.containers[0].resources.limits.cpu: expected a quantity',
  );
  t.equal(await create(pod({ containers: Array(100_000).fill(limits({ cpu: '1e399' })) })), forbidden(FULL));
});

t.test('an unreadable quota stops only the Pods that it covers', async (t) => {
  const { create } = clusterWith(workspaceQuota({ pods: '1e1.5' }));
  t.match(
    await create(),
    '500 quota w cannot be read: ResourceQuota.status.total.hard.pods: expected a quantity',
  );
  t.equal(await create(pod({}, { namespace: 'other' })), 'admitted');
});
