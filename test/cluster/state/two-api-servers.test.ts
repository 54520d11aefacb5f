// Two API servers on one etcd, as in a highly available control plane. Each has a replica of its own.
import t from 'tap';
import { Informer } from '../../../src/kube-client/informer.js';
import { MapStore } from '../../../src/kube-client/store.js';
import { LiveQuotas } from '../../../src/webhooks/quota/live/ledger.js';
import { WORKSPACE_QUOTA } from '../../../src/webhooks/quota/quota.js';
import { USER } from '../../../src/webhooks/users/directory.js';
import { startCluster } from '../../support/cluster.js';
import { pod, told, verdictOf } from '../../support/kubesphere-objects.js';
import { createWorkspace, statusOf } from '../../support/quota-cluster.js';
import { silentLog } from '../../support/server.js';
import { startTcpProxy } from '../../support/tcp-proxy.js';
import { kubernetes, needs } from '../../support/tools.js';
import { EMAIL_PATH, setUpReplicas, user } from '../../support/user-replicas.js';
import { until } from '../../support/wait.js';

const SLOW = { timeout: 600_000 };
const PATIENT = { timeoutMs: 60_000 };
const range = (length: number) => Array.from({ length }, (_, index) => index);

t.test('two API servers that share one etcd', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t, { crds: [USER, WORKSPACE_QUOTA] });
  const etcdLink = await startTcpProxy(t, [cluster.etcdPort]);
  const second = await cluster.addApiServer(t, { etcdPort: etcdLink.port });
  const servers = [cluster, second];

  await t.test('e-mail races', SLOW, async (t) => {
    const { startReplica, entryFor, register } = await setUpReplicas(t, cluster);
    const replicas = await Promise.all(servers.map(({ port }) => startReplica(t, port)));
    await Promise.all(replicas.map((replica) => replica.ready()));
    await register(
      'users',
      replicas.map(({ port }, via) =>
        entryFor(`via-${via}.example.com`, `https://127.0.0.1:${port}${EMAIL_PATH}`, {
          objectSelector: { matchLabels: { via: `${via}` } },
        }),
      ),
    );
    // Four turns in a row use every pair of an API server and a replica.
    const create = (name: string, email: string, turn: number, options = {}) =>
      servers[turn % 2].client.create(USER, user(name, email, { via: `${(turn >> 1) % 2}` }), {
        ...PATIENT,
        ...options,
      });
    for (const turn of range(4)) {
      const probe = () => create('probe', 'malformed', turn, { query: { dryRun: 'All' } });
      await until('the registration', () =>
        probe().then(
          () => false,
          ({ status }) => status === 400,
        ),
      );
    }

    const winners: number[] = [];
    for (const round of range(40)) {
      // In the later rounds, the second API server and its replica see every write late.
      etcdLink.delayMs = round < 30 ? 0 : 50;
      const writes = range(8).map((turn) =>
        create(`round-${round}-${turn}`, `round-${round}@example.com`, turn),
      );
      winners.push((await Promise.allSettled(writes)).filter(({ status }) => status === 'fulfilled').length);
    }
    etcdLink.delayMs = 0;
    t.same(winners, Array(40).fill(1), 'each round of eight creates stores one User');
    t.equal((await cluster.client.list(USER)).length, 40);

    for (const turn of range(8)) {
      await t.resolves(
        create(`heir-${turn}`, 'heirloom@example.com', turn),
        'an address is free once its User is deleted',
      );
      await servers[(turn + 1) % 2].client.delete(USER, { metadata: { name: `heir-${turn}` } });
    }
  });

  await t.test('quota', SLOW, async (t) => {
    await createWorkspace(cluster, 'shared', { pods: '30' });
    const ledgers = servers.map(
      ({ client }) => new LiveQuotas({ client, log: silentLog, namespace: 'unused' }),
    );
    t.teardown(() => ledgers.forEach((ledger) => ledger.setActive(false)));
    for (const ledger of ledgers) ledger.setActive(true);
    await until('the caches', () =>
      ledgers.every((ledger) => ledger.caches().every((cache) => !cache.unsyncedReason)),
    );
    const outcomes: string[] = [];
    const createPods = async (ledger: any) => {
      for (let count = 0; count < 6; count++) {
        const write = { object: pod({}, { namespace: 'shared' }) };
        outcomes.push(await told(verdictOf('workspace-quota', { stateOf: () => ledger }, write)));
      }
    };
    await Promise.all(range(10).map((turn) => createPods(ledgers[turn % 2])));
    t.same(
      outcomes.filter((outcome) => !outcome.startsWith('403')),
      Array(30).fill('admitted'),
    );
    t.equal((await statusOf(cluster, 'shared')).total.used.pods, '30');
  });

  await t.test("a cache's age grows while its API server has lost etcd", SLOW, async (t) => {
    const store = new MapStore(({ metadata }) => metadata.name);
    const informer = new Informer(second.client, { type: USER, store, log: silentLog, watchSeconds: 1 });
    informer.start();
    t.teardown(() => informer.stop());
    await until('the cache', () => informer.synced);

    etcdLink.backends = [];
    etcdLink.cut();
    await cluster.client.create(USER, user('unseen', ''));
    await t.resolves(until('an old cache', () => informer.ageMs > 4000, 15_000));
    t.equal(store.get('unseen'), undefined, 'and it is indeed behind');

    etcdLink.backends = [cluster.etcdPort];
    await t.resolves(until('a current cache', () => informer.ageMs < 3000 && store.get('unseen'), 120_000));
  });
});
