import t from 'tap';
import { DAEMON_SET, SECRET } from '../../src/k8s/resource.js';
import { isMuted, unmuted } from '../../src/registration/mute.js';
import { CONFIGURATION_RESOURCE, pathOf } from '../../src/k8s/webhook-configuration.js';
import { KUBEFED_CLUSTER } from '../../src/webhooks/kubefed/resources.js';
import { startCluster } from '../support/cluster.js';
import { freePort } from '../support/network.js';
import { originalEntry, registerOriginal, webhookNamed } from '../support/originals.js';
import {
  configurationOf,
  edit,
  entryNames,
  launchReplica,
  NAMESPACE,
  operate,
  secretOf,
  tryUser,
  untilEnforced,
} from '../support/replicas.js';
import { cli, startCli } from '../support/process.js';
import { kubernetes, needs } from '../support/tools.js';
import { until } from '../support/wait.js';

const [VALIDATIONS, USERS, STORAGE] = ['kubefed-cluster', 'user-email', 'storage-accessor'].map(
  (id) => webhookNamed(id).shipped.configuration,
);

// No original has a Service, so a call to one fails without leaving the API server.
async function registerOriginals(cluster) {
  await registerOriginal(cluster, 'user-email', [
    originalEntry('user-email', {
      objectSelector: { matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }] },
    }),
    originalEntry('user-email', {
      name: 'validating-user.kubesphere.io',
      service: { path: webhookNamed('user-email').legacyPaths[0] },
    }),
    originalEntry('ip-pool', {
      name: 'validating-other.kubesphere.io',
      service: { path: '/validate-other-kubesphere-io-v1alpha1' },
    }),
  ]);
  await registerOriginal(cluster, 'storage-accessor', [
    originalEntry('storage-accessor', { service: { name: 'other-software' } }),
  ]);
  for (const team of ['red', 'blue']) {
    await cluster.createNamespace(team, { team });
    const service = { namespace: team, path: webhookNamed('kubefed-cluster').legacyPaths[0] };
    const entry = originalEntry('kubefed-cluster', {
      service,
      timeoutSeconds: 7,
      namespaceSelector: { matchLabels: { team } },
    });
    await registerOriginal(cluster, 'kubefed-cluster', [entry], `${VALIDATIONS}-${team}`);
  }
  await registerOriginal(cluster, 'kubefed-config-defaults');
}

t.test('takeover and hand-back', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t);
  const { client } = cluster;
  const originals = async () => {
    const all = await Promise.all(
      Object.values(CONFIGURATION_RESOURCE).map((type) => client.list<any>(type)),
    );
    return all.flat().flatMap(({ metadata, webhooks }) => (metadata.name === 'ks-admission' ? [] : webhooks));
  };
  const mutedNames = async () => (await originals()).filter(isMuted).map(({ name }) => name);
  const untilMuted = (count) => until(`${count} mutes`, async () => (await mutedNames()).length === count);
  await registerOriginals(cluster);
  let shipped = await originals();

  await t.test('a server that cannot be reached mutes nothing, and says why', async (t) => {
    const replica = await launchReplica(t, cluster, [`--url=https://127.0.0.1:${await freePort()}`]);
    const complaint = await until('the complaint', () =>
      replica.logs().find(({ cause }) => cause === 'backend-down'),
    );
    t.match(complaint.error, /failed calling webhook "probe.ks-admission.internal".*connection refused/);
    t.same(await entryNames(cluster), ['probe.ks-admission.internal']);
    t.strictSame(await originals(), shipped);
    t.match(await operate(cluster, 'take-over', '--timeout=1'), {
      code: 2,
      stderr: /The probe fails: .*connection refused/,
    });
    await replica.stop();
  });

  const template = { metadata: { labels: { app: 'a' } }, spec: { containers: [{ name: 'a', image: 'a' }] } };
  const spec = { selector: { matchLabels: { app: 'a' } }, template };
  const daemonSet = await client.create<any>(DAEMON_SET, {
    metadata: { name: 'ks-admission', namespace: NAMESPACE },
    spec,
  });
  const counts = { currentNumberScheduled: 3, desiredNumberScheduled: 3, numberMisscheduled: 0 };
  const setReady = (object, numberReady) =>
    client.update(DAEMON_SET, { ...object, status: { ...counts, numberReady } }, { subresource: 'status' });
  const partlyReady = await setReady(daemonSet, 2);
  const replica = await launchReplica(t, cluster, ['--daemonset=ks-admission', '--settle=0']);

  await t.test('a DaemonSet registers only once all its pods are ready', async (t) => {
    await replica.ready();
    const answered = async () =>
      (await cluster.tryKubectl(['create', '--dry-run=server', '-f-'], PROBE)).stderr.includes(
        'answered probe',
      );
    const PROBE = JSON.stringify({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'p', labels: { 'ks-admission/probe': NAMESPACE } },
    });
    await until('the probe to be answered', answered);
    t.match(await operate(cluster, 'take-over', '--timeout=3'), { code: 2 });
    t.match(replica.stdout, '2 of 3 pods of DaemonSet ks-admission are ready');
    t.same(await mutedNames(), []);
    await setReady(partlyReady, 3);
    await untilMuted(5);
  });

  await t.test(
    'each original gets a replacement with its spec, and no other webhook is touched',
    async (t) => {
      t.strictSame((await originals()).map(unmuted), shipped);
      t.same(await mutedNames(), [
        'users.iam.kubesphere.io',
        'validating-user.kubesphere.io',
        'kubefedclusters.core.kubefed.io',
        'kubefedclusters.core.kubefed.io',
        'kubefedconfigs.core.kubefed.io',
      ]);
      const { webhooks } = await configurationOf(cluster);
      t.same(webhooks.filter(isMuted), []);
      const ours = (name) => webhooks.find((entry) => entry.name === name);
      t.strictSame(ours(USERS).objectSelector, {
        matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }],
      });
      t.equal(pathOf(ours('validating-user.kubesphere.io')), webhookNamed('user-email').path);
      t.match(ours('red.kubefedclusters.core.kubefed.io'), {
        timeoutSeconds: 7,
        namespaceSelector: { matchLabels: { team: 'red' } },
      });
      t.equal(ours(STORAGE), undefined, "another program's entry has no successor");

      await untilEnforced(cluster);
      t.equal(await tryUser(cluster, 'kim@example.com'), 'admitted');
      const member = (namespace) =>
        client.create(
          KUBEFED_CLUSTER,
          { metadata: { name: 'member', namespace } },
          { query: { dryRun: 'All' } },
        );
      await until('the KubeFed successor', () =>
        member('blue').catch((error) => /"blue.kubefedclusters.core.kubefed.io" denied/.test(error.message)),
      );
      await t.resolves(member('default'), 'outside the installs nothing is checked, as before');
    },
  );

  await t.test('an original that appears later is taken over, and followed', async (t) => {
    t.notOk((await entryNames(cluster)).includes('validating-network.kubesphere.io'));
    await registerOriginal(cluster, 'ip-pool');
    await untilMuted(6);
    await edit(
      cluster,
      CONFIGURATION_RESOURCE.validating,
      'network.kubesphere.io',
      ({ webhooks }) => (webhooks[0].timeoutSeconds = 12),
    );
    const successor = async () =>
      (await configurationOf(cluster)).webhooks.find(
        ({ name }) => name === 'validating-network.kubesphere.io',
      );
    await until('the new timeout', async () => (await successor()).timeoutSeconds === 12);
    shipped = (await originals()).map(unmuted);
  });

  await t.test('a family that is dropped from --webhooks is handed back', async (t) => {
    const narrower = await launchReplica(t, cluster, ['--webhooks=users,kubefed', '--shutdown-delay=600']);
    await untilMuted(5);
    await until(
      'the successor to go',
      async () => !(await entryNames(cluster)).includes('validating-network.kubesphere.io'),
    );
    narrower.signal('SIGTERM');
    await untilMuted(6);
    t.equal(
      narrower.code,
      undefined,
      'a replica that is leaving gives the entries up while it still answers',
    );
    await narrower.stop('SIGKILL');
    t.ok(await untilEnforced(cluster), 'and the entries return to the replica that is left');
  });

  await t.test('hand-back --dry-run changes nothing, and warns of broken originals', async (t) => {
    const before = [await originals(), await configurationOf(cluster), await secretOf(cluster)];
    const { code, stdout, stderr } = await operate(cluster, 'hand-back', '--dry-run');
    t.equal(code, 0);
    t.match(
      stdout,
      `unmuted ${USERS}, validating-user.kubesphere.io in ValidatingWebhookConfiguration ${USERS} (dry run)`,
    );
    t.match(stdout, 'removed MutatingWebhookConfiguration ks-admission (dry run)');
    t.match(stderr, 'warning: the validating webhook federatedtypeconfigs.core.kubefed.io has no original');
    t.match(stderr, `warning: the original ${USERS} is broken (leftover)`);
    t.strictSame([await originals(), await configurationOf(cluster), await secretOf(cluster)], before);
  });

  const assertHandedBack = async (t) => {
    t.strictSame(await originals(), shipped);
    t.same(
      [await configurationOf(cluster), await configurationOf(cluster, 'mutating')],
      [undefined, undefined],
    );
  };

  await t.test('hand-back and take-over can be repeated', async (t) => {
    t.match(await operate(cluster, 'hand-back'), {
      code: 0,
      stdout: /removed ValidatingWebhookConfiguration ks-admission\n/,
    });
    t.match(await operate(cluster, 'hand-back'), { code: 0, stdout: /^Nothing to hand back/ });
    t.match(await operate(cluster, 'rotate'), { code: 0 }, 'the CA still rotates');
    t.match(await operate(cluster, 'take-over', '--dry-run'), {
      code: 0,
      stdout: /muted users.iam.*\(dry run\)/,
    });
    await assertHandedBack(t);

    t.match(await operate(cluster, 'take-over'), {
      code: 0,
      stdout: /registered users.iam[^]*muted users.iam[^]*has taken over/,
    });
    t.equal((await mutedNames()).length, 6);
    t.match(await operate(cluster, 'take-over'), { code: 0, stdout: /^ks-admission has taken over/ });
  });

  await t.test('an interrupted hand-back is finished by the next, with no replica running', async (t) => {
    await replica.stop();
    await edit(
      cluster,
      SECRET,
      'ks-admission-ca',
      ({ metadata }) => (metadata.annotations['ks-admission/stand-down'] = 'true'),
      NAMESPACE,
    );
    await edit(
      cluster,
      CONFIGURATION_RESOURCE.validating,
      USERS,
      (object) => (object.webhooks = object.webhooks.map(unmuted)),
    );
    t.match(await operate(cluster, 'take-over', '--timeout=1'), { code: 2, stderr: /no replica is running/ });
    t.equal((await operate(cluster, 'hand-back')).code, 0);
    await assertHandedBack(t);

    const later = await launchReplica(t, cluster, ['--settle=0']);
    await later.ready();
    await until('its notice', () => later.stdout.includes('standing down after a hand-back'));
    await client.delete(SECRET, await secretOf(cluster));
    await until('the Secret', async () => (await secretOf(cluster))?.data.stage === btoa('retiring'));
    await assertHandedBack(t);
    await later.stop();
  });

  await t.test('take-over waits for a replica that is still starting', async (t) => {
    const command = startCli(t, ['take-over', `--kubeconfig=${cluster.kubeconfig}`]);
    await until(
      'it to wait',
      () => command.stdout.includes('waiting for a replica') || command.code !== undefined,
    );
    await launchReplica(t, cluster);
    t.equal(await command.exited, 0);
    t.equal((await mutedNames()).length, 6);
  });

  await t.test('hand-back does not take a 404 for an empty list', async (t) => {
    const kubeconfig = cluster.kubeconfigFor({ server: `${cluster.url}/wrong-prefix` });
    t.match(await cli(['hand-back', `--kubeconfig=${kubeconfig}`]), {
      code: 2,
      stdout: /^$/,
      stderr: /has no \w+webhookconfigurations \(404/,
    });
  });
});
