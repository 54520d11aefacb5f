// What the full `serve` follows in the cluster, and when.
import t from 'tap';
import { DEPLOYMENT, POD } from '../../src/k8s/resource.js';
import { isMuted } from '../../src/registration/mute.js';
import { KUBEFED_CONFIG } from '../../src/webhooks/kubefed/resources.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/quota.js';
import { startCluster } from '../support/cluster.js';
import { webhookDeployment } from '../support/kubefed.js';
import { pod } from '../support/kubesphere-objects.js';
import { freePort } from '../support/network.js';
import { originalEntry, registerOriginal, webhookNamed } from '../support/originals.js';
import { createWorkspace, statusOf } from '../support/quota-cluster.js';
import {
  configurationOf,
  entryNames,
  launchReplica,
  operate,
  untilEnforced,
  user,
} from '../support/replicas.js';
import { kubernetes, needs } from '../support/tools.js';
import { until } from '../support/wait.js';

const SLOW = { timeout: 300_000 };
const DRY_RUN = { query: { dryRun: 'All' } };
const QUOTA = webhookNamed('workspace-quota').shipped;

t.test('a replica beside KubeSphere and KubeFed', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t, { crds: [USER, KUBEFED_CONFIG, WORKSPACE_QUOTA] });
  const { client } = cluster;
  await client.create(DEPLOYMENT, webhookDeployment('kubesphere/kubefed:v0.7.0'));
  await createWorkspace(cluster, 'dev', { pods: '3' });
  await createWorkspace(cluster, 'full', { pods: '0' });
  const metricsPort = await freePort();
  await launchReplica(t, cluster, [`--metrics-addr=127.0.0.1:${metricsPort}`]);
  await untilEnforced(cluster);

  const createPod = (name: string, options = {}, namespace = 'dev') =>
    client.create(POD, pod({}, { name, namespace }), options).then(
      () => 'admitted',
      (error) => error.message as string,
    );
  const usedPods = async () => (await statusOf(cluster, 'dev')).total.used.pods;
  const originalIsMuted = async () =>
    isMuted((await configurationOf(cluster, 'validating', QUOTA.configuration)).webhooks[0]);

  await t.test("KubeFed's version is detected, and an upgrade is followed", SLOW, async (t) => {
    const config = { metadata: { name: 'kubefed', namespace: 'default' }, spec: { scope: 'Cluster' } };
    const defaults = async () => (await client.create<any>(KUBEFED_CONFIG, config, DRY_RUN)).spec;
    const before = await until('defaulting', defaults);
    t.strictSame(before.syncController, { adoptResources: 'Enabled' }, 'as in 0.7');

    await client.update(DEPLOYMENT, webhookDeployment('kubesphere/kubefed:v0.10.0'));
    const timeout = await until('0.10', async () => (await defaults()).controllerDuration.cacheSyncTimeout);
    t.equal(timeout, '5m0s');
  });

  await t.test('a create whose name is taken can be repeated at once under another', SLOW, async (t) => {
    await client.create(USER, user('kim', 'kim@example.com'));
    await until('the index to have it', () =>
      client.create(USER, user('dana', 'kim@example.com'), DRY_RUN).then(() => false, Boolean),
    );
    const again = {
      apiVersion: 'iam.kubesphere.io/v1alpha2',
      kind: 'User',
      ...user('kim', 'lee@example.com'),
    };
    t.match(
      (await cluster.tryKubectl(['create', '-f-'], JSON.stringify(again))).stderr,
      /\(AlreadyExists\).* users.iam.kubesphere.io "kim" already exists/,
    );
    await t.resolves(client.create(USER, user('kim-lee', 'lee@example.com')));
  });

  await t.test('quota is watched and registered only once its original exists', SLOW, async (t) => {
    const watched = async () => {
      const metrics = await fetch(`http://127.0.0.1:${metricsPort}/metrics`);
      return (await metrics.text()).includes('cache="resourcequotas.quota.kubesphere.io"');
    };
    t.notOk(await watched());
    t.notOk((await entryNames(cluster)).includes(QUOTA.entry));
    t.equal(await createPod('unchecked'), 'admitted');
    t.equal(await usedPods(), '0');

    // The original has no Service. Under Fail, every call to it shows as a refused Pod.
    const entry = originalEntry('workspace-quota', { failurePolicy: 'Fail' });
    await registerOriginal(cluster, 'workspace-quota', [entry]);
    await until('the mute', originalIsMuted);
    t.ok(await watched());
    t.ok((await entryNames(cluster)).includes(QUOTA.entry));
  });

  await t.test('after the takeover, each Pod is charged once', SLOW, async (t) => {
    await until('our entry to apply', async () =>
      /exceeded quota/.test(await createPod('trial', DRY_RUN, 'full')),
    );
    await until('the mute to apply', async () => (await createPod('trial', DRY_RUN)) === 'admitted');
    t.same([await createPod('a'), await createPod('b')], ['admitted', 'admitted']);
    t.equal(await usedPods(), '2');
    t.equal(await createPod('c'), 'admitted');
    t.match(await createPod('d'), /exceeded quota: dev, requested: pods=1, used: pods=3/);
  });

  await t.test('after the hand-back, only the original is called', SLOW, async (t) => {
    t.match(await operate(cluster, 'hand-back'), { code: 0 });
    t.notOk(await originalIsMuted());
    t.notOk((await entryNames(cluster)).includes(QUOTA.entry));
    await t.resolves(
      until('a call to the original', async () =>
        /failed calling webhook.*"ks-controller-manager" not found/.test(await createPod('e')),
      ),
    );
  });
});
