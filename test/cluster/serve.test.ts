import t from 'tap';
import { FEDERATED_TYPE_CONFIG, KUBEFED_CONFIG } from '../../src/webhooks/kubefed/resources.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { listening } from '../support/cert-dir.js';
import { startCluster } from '../support/cluster.js';
import {
  configurationOf,
  entryNames,
  launchReplica,
  startService,
  untilEnforced,
  user,
} from '../support/replicas.js';
import { kubernetes, KUBERNETES_VERSIONS, needs } from '../support/tools.js';
import { until } from '../support/wait.js';

const inDefault = (name, spec) => ({ metadata: { name, namespace: 'default' }, spec });

async function assertEnforced(t, { client }, suffix) {
  const email = `kim-${suffix}@example.com`;
  await client.create(USER, user(`kim-${suffix}`, email));
  await t.rejects(client.create(USER, user('dana', email)), {
    status: 409,
    message: `admission webhook "users.iam.kubesphere.io" denied the request: user email: ${email} already exists`,
  });

  const stored = await client.create(KUBEFED_CONFIG, inDefault(`kubefed-${suffix}`, { scope: 'Cluster' }));
  t.strictSame(stored.spec, {
    scope: 'Cluster',
    controllerDuration: { availableDelay: '20s', unavailableDelay: '1m0s' },
    leaderElect: {
      leaseDuration: '15s',
      renewDeadline: '10s',
      retryPeriod: '5s',
      resourceLock: 'configmaps',
    },
    featureGates: [
      { name: 'PushReconciler', configuration: 'Enabled' },
      { name: 'RawResourceStatusCollection', configuration: 'Disabled' },
      { name: 'SchedulerPreferences', configuration: 'Enabled' },
    ],
    clusterHealthCheck: { period: '10s', failureThreshold: 3, successThreshold: 1, timeout: '3s' },
    syncController: { maxConcurrentReconciles: 1, adoptResources: 'Enabled' },
    statusController: { maxConcurrentReconciles: 1 },
  });

  const type = { version: 'v1', kind: 'Secret', pluralName: 'secrets', scope: 'Namespaced' };
  const spec = {
    propagation: 'Enabled',
    targetType: type,
    federatedType: { ...type, group: 'types.kubefed.io' },
  };
  await t.rejects(client.create(FEDERATED_TYPE_CONFIG, inDefault('misnamed', spec)), {
    status: 403,
    message: `admission webhook "federatedtypeconfigs.core.kubefed.io" denied the request: name: Invalid value: "misnamed": name must be 'TARGET_PLURAL_NAME(.TARGET_GROUP_NAME)'`,
  });
}

const untilDefaulting = ({ client }) =>
  until('defaulting', () =>
    client.create(KUBEFED_CONFIG, inDefault('trial', { scope: 'Cluster' }), { query: { dryRun: 'All' } }),
  );

for (const version of KUBERNETES_VERSIONS) {
  t.test(`from nothing but CRDs, on Kubernetes ${version}`, needs(kubernetes(version)), async (t) => {
    const cluster = await startCluster(t, { version, namespaces: [] });

    const byUrl = await launchReplica(t, cluster, ['--metrics-addr=127.0.0.1:0']);
    await untilEnforced(cluster);
    await untilDefaulting(cluster);
    await assertEnforced(t, cluster, 'url');
    t.same(await entryNames(cluster), [
      'users.iam.kubesphere.io',
      'federatedtypeconfigs.core.kubefed.io',
      'kubefedclusters.core.kubefed.io',
      'kubefedconfigs.core.kubefed.io',
      'guard.ks-admission.internal',
      'probe.ks-admission.internal',
    ]);
    t.same(
      byUrl.logs().filter(({ repair, level }) => repair || level === 'error'),
      [],
      'nothing needed repair',
    );
    const { metricsUrl } = await listening(byUrl);
    const takenOver = await until('the takeover to show in the metrics', async () => {
      const series = (await (await fetch(metricsUrl)).text()).match(/^ks_admission_family_taken_over.*/gm);
      return series?.every((line) => line.endsWith(' 1')) && series;
    });
    t.same(takenOver, [
      'ks_admission_family_taken_over{family="users"} 1',
      'ks_admission_family_taken_over{family="kubefed"} 1',
    ]);

    const service = await startService(t, cluster);
    await service.addReplica();
    await until('the move to the Service', async () => {
      const both = [await configurationOf(cluster), await configurationOf(cluster, 'mutating')];
      return both.every(({ webhooks }) => webhooks.every(({ clientConfig }) => clientConfig.service));
    });
    t.equal(await byUrl.stop(), 0, 'SIGTERM ends a replica in good order');
    await untilEnforced(cluster);
    await untilDefaulting(cluster);
    await assertEnforced(t, cluster, 'service');
  });
}
