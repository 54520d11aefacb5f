// Two replicas behind a real API server, each with only the access that the table asks for.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { DEPLOYMENT, POD, VOLUME_CLAIM } from '../../src/k8s/resource.js';
import { ACCESSOR } from '../../src/webhooks/storage/accessor.js';
import { IP_POOL } from '../../src/webhooks/ippools/pool.js';
import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/quota.js';
import { familiesNamed, webhooksOf } from '../../src/webhooks/index.js';
import { makeCertificates } from '../support/certificates.js';
import { tempDir } from '../support/cleanup.js';
import { startCluster, type Cluster } from '../support/cluster.js';
import { accessor, container, ipPool, pod, volumeClaim } from '../support/kubesphere-objects.js';
import { webhookDeployment } from '../support/kubefed.js';
import { freePort, postReview, request } from '../support/network.js';
import { startCli } from '../support/process.js';
import { createWorkspace, statusOf } from '../support/quota-cluster.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { kubernetes, needs } from '../support/tools.js';
import { until } from '../support/wait.js';
import { CONFIGURATION_RESOURCE } from '../../src/k8s/webhook-configuration.js';

const NAMES = ['ippools', 'storage', 'quota'];
const WEBHOOKS = webhooksOf(NAMES);
const QUOTA_PATH = '/validate-quota-kubesphere-io-v1alpha2';
const REPLICA = 'system:serviceaccount:ks-admission:replica';

function auditLog(t) {
  const [policy, log] = ['policy.json', 'audit.log'].map((name) => join(tempDir(t), name));
  const rules = [
    { level: 'Metadata', users: [REPLICA], omitStages: ['ResponseStarted', 'ResponseComplete'] },
  ];
  writeFileSync(policy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  const events = () =>
    readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    args: [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`],
    /** The verbs of the replicas' calls while `action` runs, apart from their informers' and those for the FlowSchema. */
    async callsDuring(action: () => Promise<unknown>): Promise<string[]> {
      const before = events().length;
      await action();
      return events()
        .slice(before)
        .filter(
          ({ verb, requestURI }) =>
            verb !== 'watch' && !/heartbeat|flowcontrol|clusterroles/.test(requestURI),
        )
        .map(({ verb }) => verb);
    },
  };
}

async function restrictedKubeconfig(cluster: Cluster) {
  const rules = familiesNamed(NAMES)
    .flatMap(({ access }) => access)
    .map(({ type, subresource, verbs, names }) => ({
      resourceNames: names,
      apiGroups: [type.group],
      resources: [subresource ? `${type.plural}/${subresource}` : type.plural],
      verbs,
    }));
  const post = (path: string, body: object) =>
    cluster.client.request('POST', path, { body: { metadata: { name: 'replica' }, ...body } });
  await post('/api/v1/namespaces/ks-admission/serviceaccounts', {});
  await post('/apis/rbac.authorization.k8s.io/v1/clusterroles', { rules });
  await post('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    roleRef: { kind: 'ClusterRole', name: 'replica' },
    subjects: [{ kind: 'User', name: REPLICA }],
  });
  return cluster.kubeconfigFor({ token: await cluster.tokenOf('ks-admission', 'replica') });
}

async function startReplicas(t, cluster: Cluster) {
  const { ca, keyPair, caBundle } = await makeCertificates();
  const dir = tempDir(t);
  writeFileSync(join(dir, 'tls.crt'), keyPair.cert);
  writeFileSync(join(dir, 'tls.key'), keyPair.key);
  const kubeconfig = await restrictedKubeconfig(cluster);
  const flags = ['--cert-dir', dir, '--webhooks', 'ippools,storage,quota', '--kubeconfig', kubeconfig];
  const ports = [await freePort(), await freePort()];
  const replicas = ports.map((port) =>
    startCli(t, ['serve', ...flags, '--bind-address', '127.0.0.1', '--secure-port', `${port}`]),
  );
  for (const port of ports) {
    const readiness = () => request(`https://127.0.0.1:${port}/readyz`, { ca: ca.cert });
    await until('a ready replica', async () => (await readiness()).status === 200);
  }
  const proxy = await startTcpProxy(t, ports);
  const webhooks = WEBHOOKS.map(({ shipped, path, resource, operations, sideEffects }) => ({
    name: shipped.entry,
    clientConfig: { url: `https://127.0.0.1:${proxy.port}${path}`, caBundle },
    rules: [{ operations, apiGroups: [resource.group], apiVersions: ['*'], resources: [resource.plural] }],
    // Stricter than the chart, so that a call that fails cannot pass for an admission.
    failurePolicy: 'Fail',
    sideEffects,
    admissionReviewVersions: ['v1beta1'],
  }));
  await cluster.client.create(CONFIGURATION_RESOURCE.validating, {
    metadata: { name: 'test' },
    webhooks,
  } as any);
  return { ports, replicas, ca: ca.cert };
}

const outcomeOf = (write: Promise<unknown>) =>
  write.then(
    () => 'admitted',
    (error) =>
      `${error.status} ${error.message.replace(/^admission webhook "\S+" denied the request: /, '')}`,
  );

t.test("KubeSphere's other webhooks", needs(kubernetes()), async (t) => {
  const audit = auditLog(t);
  const cluster = await startCluster(t, {
    crds: [IP_POOL, ACCESSOR, WORKSPACE_QUOTA],
    apiServerArgs: audit.args,
  });
  const { client } = cluster;
  const { ports, replicas, ca } = await startReplicas(t, cluster);
  const dryRun = { query: { dryRun: 'All' } };
  const createPod = (namespace: string, name: string, spec = {}, options = {}) =>
    outcomeOf(client.create(POD, pod(spec, { name, namespace }), { timeoutMs: 60_000, ...options }));
  const createPods = (namespace: string, count: number, spec = {}) =>
    Promise.all(Array.from({ length: count }, (_, index) => createPod(namespace, `p${index}`, spec)));
  await until('the registration', async () =>
    (await outcomeOf(client.create(IP_POOL, ipPool('x', { cidr: 'x' }), dryRun))).endsWith('invalid cidr'),
  );

  /** Waits until each replica's cache holds the namespace's quota, which must limit `limits.cpu`. */
  async function untilSeen(namespace: string) {
    const review = { operation: 'CREATE', namespace, dryRun: true, object: pod() };
    for (const port of ports) {
      const ask = () => postReview(`https://127.0.0.1:${port}${QUOTA_PATH}`, review, { ca });
      await until('the quota to be seen', async () => (await ask()).status.code === 403);
    }
  }
  const small = { containers: [container({ limits: { cpu: '100m' } })] };

  await t.test('with no workspace quota, Pods cost no API call', async (t) => {
    const calls = await audit.callsDuring(async () => {
      await cluster.createNamespace('free', { 'kubesphere.io/workspace': 'free' });
      t.same(new Set(await createPods('free', 20)), new Set(['admitted']));
    });
    t.same(calls, []);
  });

  await t.test('with room for 20, exactly 20 of 100 simultaneous Pods are admitted', async (t) => {
    await createWorkspace(cluster, 'twenty', { pods: '20', 'limits.cpu': '100' });
    await untilSeen('twenty');
    const outcomes = await createPods('twenty', 100, small);
    const full =
      /^403 pods "p\d+" is forbidden: exceeded quota: twenty, requested: pods=1, used: pods=20, limited: pods=20$/;
    t.same(
      outcomes.filter((outcome) => !full.test(outcome)),
      Array(20).fill('admitted'),
    );
    t.equal((await client.list(POD, { namespace: 'twenty' })).length, 20);
    const used = { pods: '20', 'limits.cpu': '2' };
    t.strictSame(await statusOf(cluster, 'twenty'), {
      total: { hard: { pods: '20', 'limits.cpu': '100' }, used },
      namespaces: [{ namespace: 'twenty', used }],
    });
  });

  await t.test('a workspace with no quota still costs no API call', async (t) => {
    t.same(await audit.callsDuring(() => createPod('free', 'later')), []);
  });

  await t.test('a dry run is judged, and writes nothing', async (t) => {
    const stored = await createWorkspace(cluster, 'dry', { 'limits.cpu': '100m' });
    await untilSeen('dry');
    const calls = await audit.callsDuring(async () => {
      t.equal(await createPod('dry', 'a', small, dryRun), 'admitted');
      t.equal(await createPod('dry', 'b', small, dryRun), 'admitted');
      t.match(await createPod('twenty', 'c', small, dryRun), /^403 .* exceeded quota: twenty/);
    });
    t.same(new Set(calls), new Set(['get', 'list']));
    t.strictSame(await client.get(WORKSPACE_QUOTA, 'dry'), stored);
  });

  await t.test('while the quota controller is down, a denial becomes a warning', async (t) => {
    await createWorkspace(cluster, 'three', { pods: '3', 'limits.cpu': '100' });
    await untilSeen('three');
    const warnings: string[] = [];
    const createAndDelete = async (name: string) => {
      const outcome = await createPod('three', name, small, { onWarning: (text) => warnings.push(text) });
      await client.delete(POD, { metadata: { name, namespace: 'three' } });
      return outcome;
    };
    const denial = /^403 .* exceeded quota: three, requested: pods=1, used: pods=3/;
    for (const name of ['a', 'b', 'c']) t.equal(await createAndDelete(name), 'admitted');
    t.match(await createAndDelete('d'), denial, 'with no Deployment, the quota holds');

    const metadata = { name: 'ks-controller-manager', namespace: 'kubesphere-system' };
    await client.create(DEPLOYMENT, { ...webhookDeployment('controller'), metadata });
    const setAvailable = (count: number) => {
      const status = { replicas: 1, readyReplicas: count, availableReplicas: count };
      return client.update(DEPLOYMENT, { metadata, status } as any, { subresource: 'status' });
    };
    t.equal(await createAndDelete('d'), 'admitted');
    t.match(warnings, [
      /not enforced while ks-controller-manager has no available replica: .*exceeded quota/,
    ]);
    await setAvailable(1);
    t.match(await createAndDelete('e'), denial, 'with a running controller, it holds again');

    await setAvailable(0);
    const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/replica';
    const role = await client.request<any>('GET', path);
    const rules = role.rules.filter(({ resources }) => !resources.includes('deployments'));
    await client.request('PUT', path, { body: { ...role, rules } });
    t.match(
      await until('a denial', async () => denial.exec(await createAndDelete('f'))?.[0]),
      denial,
      'and without the right to look',
    );
    await t.resolves(
      until('the missing right to be named', () =>
        replicas.some((replica) =>
          replica.logs().some(({ cause }) => /cannot get resource "deployments"/.test(cause)),
        ),
      ),
    );
  });

  await t.test('IP pools', async (t) => {
    const asDefault = { 'ippool.network.kubesphere.io/default': '' };
    const create = (name: string, cidr: string) =>
      outcomeOf(client.create(IP_POOL, ipPool(name, { cidr }, asDefault)));
    const remove = (name: string) => outcomeOf(client.delete(IP_POOL, { metadata: { name } }));
    t.equal(await create('a', '10.0.0.0/16'), 'admitted');
    t.equal(await create('b', '10.0.1.0/24'), '403 ippool cidr is overlapped with a');
    t.equal(await remove('a'), '403 Must ensure that there is at least one default ippool');
    const stored = await client.get<any>(IP_POOL, 'a');
    const moved = { ...stored, spec: { ...stored.spec, cidr: '10.1.0.0/16' } };
    t.equal(await outcomeOf(client.update(IP_POOL, moved)), '403 cidr cannot be modified');
    t.equal(await create('b', '10.1.0.0/16'), 'admitted');
    await client.update(IP_POOL, { ...stored, status: { allocations: 3 } }, { subresource: 'status' });
    t.equal(await remove('a'), '403 ippool is in use, please remove the workload before deleting');
    t.equal(await remove('b'), 'admitted');
  });

  await t.test('storage class accessors', async (t) => {
    const create = (namespace: string, name: string) =>
      outcomeOf(client.create(VOLUME_CLAIM, volumeClaim('fast', { namespace, name })));
    const only = (field: string, value: string) => ({
      fieldSelector: [{ fieldExpressions: [{ field, operator: 'In', values: [value] }] }],
    });
    t.equal(await create('free', 'early'), 'admitted');
    const rules = { namespaceSelector: only('Status', 'Active'), workspaceSelector: only('Name', 'twenty') };
    await client.create(ACCESSOR, accessor('a', rules));
    t.equal(await create('twenty', 'c'), 'admitted');
    t.equal(
      await create('free', 'c'),
      '400 The storageClass: fast does not allowed CREATE persistentVolumeClaim c in the workspace: free ',
    );
    const early = { metadata: { name: 'early', namespace: 'free' } };
    t.equal(
      await outcomeOf(client.delete(VOLUME_CLAIM, early)),
      'admitted',
      'an excluded claim can be deleted',
    );
  });
});
