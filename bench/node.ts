// What an operator feels on a real node. Like the tests in test/e2e/node, it needs root and cgroup v1.
import { NAMESPACE } from '../src/k8s/resource.js';
import { resourcePath } from '../src/kube-client/paths.js';
import { CONVERSIONS, FAMILIES, WEBHOOKS } from '../src/webhooks/index.js';
import { WORKSPACE_QUOTA } from '../src/webhooks/quota/quota.js';
import type { Scope } from '../test/support/cleanup.js';
import { WORKSPACE_LABEL, workspaceQuota } from '../test/support/kubesphere-objects.js';
import { untilPods } from '../test/support/node/checks.js';
import { createUser, installBrokenKubeSphere, logIn, untilWorking } from '../test/support/node/kubesphere.js';
import { startNode, whyNoNode, type RealNode } from '../test/support/node/node.js';
import { until } from '../test/support/wait.js';
import { whole, type Report } from './report.js';

const KUBERNETES = '1.23.6';
const USERS = 10_000;
const WRITERS = 16;
const ROUNDS = 200;
const WORKSPACE = 'bench';
const TIME = 'From `install` to a working login, on a real node';
const MEMORY = `A pod's memory by its cgroup, with ${whole(USERS)} users and every family in use`;

async function createUsers(node: RealNode) {
  let created = 0;
  const write = async () => {
    while (created < USERS) await createUser(node, `user-${created++}@example.com`);
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
}

/** Gives a function that makes one call to each family, through the API server. */
async function prepareWrites(node: RealNode) {
  const { client } = node;
  await client.create(NAMESPACE, { metadata: { name: WORKSPACE, labels: { [WORKSPACE_LABEL]: WORKSPACE } } });
  const quota = workspaceQuota({ pods: '10' }, undefined, { name: WORKSPACE, workspace: WORKSPACE });
  const stored = await client.create(WORKSPACE_QUOTA, quota);
  await client.update(WORKSPACE_QUOTA, { ...stored, status: quota.status }, { subresource: 'status' });
  await until('a ServiceAccount', () => node.kubectl(['get', 'serviceaccount', 'default', '-n', WORKSPACE]));

  // The cluster webhook sees only updates, so it has no sample.
  const { resource: cluster } = WEBHOOKS.find(({ family }) => family === 'clusters')!;
  await client.create<any>(cluster, { metadata: { name: WORKSPACE }, spec: {} });
  const [converted] = CONVERSIONS[0].resources;
  await client.create<any>(converted, { metadata: { name: WORKSPACE }, spec: {} });
  const oldVersion = { ...converted, version: converted.otherVersions![0] };

  return (round: number) =>
    Promise.all([
      logIn(node),
      createUser(node, `new-${round}@example.com`),
      ...FAMILIES.flatMap(({ samples }) => samples).map(({ type, name, spec }) => {
        const metadata = { name, ...(type.namespaced && { namespace: WORKSPACE }) };
        return client.create<any>(type, { metadata, spec }, { query: { dryRun: 'All' } });
      }),
      client.request('PATCH', resourcePath(cluster, { name: WORKSPACE }), {
        contentType: 'application/merge-patch+json',
        body: { spec: { provider: `round-${round}` } },
      }),
      client.request('GET', resourcePath(oldVersion, { name: WORKSPACE })),
    ]);
}

export async function realNode(scope: Scope, report: Report) {
  const obstacle = whyNoNode();
  if (obstacle) return [TIME, MEMORY].forEach((measure) => report.add(measure, `Not measured: ${obstacle}`));
  const node = await startNode(scope, KUBERNETES);
  await installBrokenKubeSphere(node, () => createUsers(node));

  const start = performance.now();
  const seconds = () => ((performance.now() - start) / 1000).toFixed(1);
  const [loginSeconds, installSeconds] = await Promise.all([
    untilWorking(node).then(seconds),
    node.ksAdmission('install', '--yes').then(({ code, stdout, stderr }) => {
      if (code !== 0) throw new Error(`install failed: ${stdout}${stderr}`);
      return seconds();
    }),
  ]);
  report.add(TIME, `${loginSeconds} s; the command returns after ${installSeconds} s`, '30 s');

  const pods = await untilPods(node, 2);
  const writeToEveryFamily = await prepareWrites(node);
  const peak = { rss: 0, workingSet: 0 };
  for (let round = 0; round < ROUNDS; round++) {
    await writeToEveryFamily(round);
    for (const { rss, workingSet } of pods.map(node.memoryOf)) {
      peak.rss = Math.max(peak.rss, rss / 2 ** 20);
      peak.workingSet = Math.max(peak.workingSet, workingSet / 2 ** 20);
    }
  }
  report.add(
    MEMORY,
    `${whole(peak.workingSet)} MiB working set, of which ${whole(peak.rss)} MiB rss`,
    '64 MiB',
  );
}
