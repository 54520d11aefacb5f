// The full `serve`, under the manifests' own account, when the API server stops serving it.
import t from 'tap';
import { REPLICA_SELECTOR } from '../../src/bootstrap/replicas/peers.js';
import { LEASE } from '../../src/k8s/resource.js';
import { isMuted } from '../../src/registration/mute.js';
import { startCluster } from '../support/cluster.js';
import { folderOf } from '../support/manifests.js';
import { registerOriginal, webhookNamed } from '../support/originals.js';
import {
  configurationOf,
  keyringOf,
  launchReplica,
  NAMESPACE,
  operate,
  readiness,
  tryUser,
  untilEnforced,
} from '../support/replicas.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { startThrottle } from '../support/throttle.js';
import { kubernetes, needs } from '../support/tools.js';
import { sleep, until } from '../support/wait.js';

// A Lease lapses after 30 s.
const OUTAGE_MS = 36_000;
const SLOW = { timeout: 300_000 };

t.test('two replicas through outages', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t);
  const apply = () => cluster.kubectl(['apply', '-k', folderOf('base')]);
  await apply();
  // The guard refuses to have a binding deleted.
  const unbind = (kind: string) =>
    cluster.kubectl([
      'patch',
      kind,
      'ks-admission',
      '-n',
      NAMESPACE,
      '--type=merge',
      '-p',
      '{"subjects":[]}',
    ]);
  const ORIGINALS = ['user-email', 'workspace-quota'];
  for (const id of ORIGINALS) await registerOriginal(cluster, id);

  const throttle = await startThrottle(t, cluster);
  const token = await cluster.tokenOf(NAMESPACE, 'ks-admission');
  const kubeconfig = cluster.kubeconfigFor({ token, server: `https://127.0.0.1:${throttle.port}` });
  const balancer = await startTcpProxy(t, []);
  const flags = [`--kubeconfig=${kubeconfig}`, `--url=https://127.0.0.1:${balancer.port}`];
  const env = { NODE_OPTIONS: '--max-old-space-size=128' };
  const replicas = await Promise.all([1, 2].map(() => launchReplica(t, cluster, flags, { env })));
  for (const replica of replicas) await replica.ready();
  balancer.backends = replicas.map(({ port }) => port);

  const originals = () =>
    Promise.all(
      ORIGINALS.map((id) => configurationOf(cluster, 'validating', webhookNamed(id).shipped.configuration)),
    );
  const registered = async () => [
    await configurationOf(cluster),
    await configurationOf(cluster, 'mutating'),
    ...(await originals()),
  ];
  await until('the mutes', async () => (await originals()).every(({ webhooks }) => webhooks.every(isMuted)));
  await untilEnforced(cluster);

  const outage = (name: string, begin: () => unknown, end: () => unknown, complaint: RegExp) =>
    t.test(name, SLOW, async (t) => {
      const [before, keyring] = [await registered(), await keyringOf(cluster)];
      const logged = replicas[0].stdout.length;
      await begin();
      const statuses = new Set();
      for (const endsAt = Date.now() + OUTAGE_MS; Date.now() < endsAt; await sleep(500)) {
        for (const { port } of replicas) statuses.add((await readiness(port)).status);
      }
      await end();
      t.same([...statuses], [200], 'both stay ready');
      t.match(replicas[0].stdout.slice(logged), complaint, 'the log has the cause');

      await until('a new address', async () => (await tryUser(cluster, 'new@example.com')) === 'admitted');
      const renewedSince = Date.now();
      await until('both to renew their Leases', async () => {
        const selection = { namespace: NAMESPACE, labelSelector: REPLICA_SELECTOR };
        const leases = await cluster.client.list<any>(LEASE, selection);
        return leases.filter(({ spec }) => Date.parse(spec.renewTime) > renewedSince).length === 2;
      });
      t.same([await registered(), await keyringOf(cluster)], [before, keyring], 'nothing was written');
    });

  await outage(
    'a freeze',
    () => cluster.apiServer.signal('SIGSTOP'),
    () => cluster.apiServer.signal('SIGCONT'),
    /no answer within/,
  );
  await outage(
    '429 to every call',
    () => (throttle.on = true),
    () => (throttle.on = false),
    /Too many requests/,
  );
  await outage(
    'revoked permissions',
    () => Promise.all(['clusterrolebinding', 'rolebinding'].map(unbind)),
    apply,
    /is forbidden/,
  );

  t.match(await operate(cluster, 'rotate'), { code: 0 }, 'the same processes go on to rotate');
});
