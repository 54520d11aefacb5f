import { randomUUID } from 'node:crypto';
import t from 'tap';
import { CRD, qualifiedName } from '../../../src/k8s/resource.js';
import { watch } from '../../../src/kube-client/watch.js';
import { USER } from '../../../src/webhooks/users/directory.js';
import { startCluster } from '../../support/cluster.js';
import { startThrottle } from '../../support/throttle.js';
import { kubernetes, needs } from '../../support/tools.js';
import { setUpReplicas, user } from '../../support/user-replicas.js';
import { until } from '../../support/wait.js';

const SLOW = { timeout: 300_000 };

const creation = (email: string, dryRun = false) => ({
  operation: 'CREATE',
  object: user('newcomer', email),
  dryRun,
});
const fresh = (dryRun = false) => creation(`${randomUUID()}@example.com`, dryRun);
const login = {
  operation: 'UPDATE',
  object: user('kim', 'kim@example.com'),
  oldObject: user('kim', 'kim@example.com'),
};
const refusal = (cause: RegExp) => ({
  allowed: false,
  status: { code: 503, message: new RegExp(`retry shortly: .*${cause.source}`) },
});

t.test('the user webhook through faults of the API server', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t, { crds: [USER] });
  const { client } = cluster;
  const { startReplica, grant, revoke } = await setUpReplicas(t, cluster);
  const deleteCrd = async () => {
    await client.delete(CRD, { metadata: { name: qualifiedName(USER) } });
    await until('the CRD to go', async () => !(await client.get(CRD, qualifiedName(USER))));
  };
  await deleteCrd();
  const replica = await startReplica(t);

  // No webhook is registered, so these users have no Lease, and only the index can know of them.
  const store = (name: string) => client.create(USER, user(name, `${name}@example.com`));
  const codeFor = async (name: string) =>
    (await replica.review(creation(`${name}@example.com`, true))).status.code;
  const indexSays = (name: string, code: number) =>
    until(`${code} for ${name}`, async () => (await codeFor(name)) === code);

  async function keepsServing(t: any) {
    t.match(await replica.review(login), { allowed: true }, 'a login passes');
    t.equal(await replica.status('/readyz'), 200, 'it stays ready');
  }

  async function recovers(t: any) {
    const name = randomUUID();
    await until('a write', () => store(name));
    await t.resolves(indexSays(name, 409), 'the index follows again');
    await t.resolves(
      until('an admission', async () => (await replica.review(fresh())).allowed),
      'addresses can be reserved again',
    );
  }

  await t.test('a CRD that is installed later, deleted and installed again', SLOW, async (t) => {
    await replica.ready();
    t.match(await replica.review(fresh(true)), { allowed: true }, 'with no CRD there are no users');
    await cluster.installCrds([USER]);
    await store('early');
    t.equal(await codeFor('early'), 409, 'the very first review after the install sees the user');

    await deleteCrd();
    await t.resolves(indexSays('early', 200), 'its users go with the CRD');
    await keepsServing(t);
    await cluster.installCrds([USER]);
    await recovers(t);
  });

  await t.test('a restart', SLOW, async (t) => {
    await cluster.apiServer.stop('SIGKILL');
    t.match(await replica.review(fresh()), refusal(/cannot reach the API server/));
    await keepsServing(t);
    await cluster.startApiServer();
    await recovers(t);
  });

  await t.test('a freeze', SLOW, async (t) => {
    cluster.apiServer.signal('SIGSTOP');
    const flood = Promise.all(Array.from({ length: 50 }, () => replica.review(fresh())));
    await keepsServing(t);
    const answers = await flood;
    cluster.apiServer.signal('SIGCONT');
    t.match(answers, Array(50).fill(refusal(/no answer within/)));
    await recovers(t);
  });

  await t.test('connections that die silently', SLOW, async (t) => {
    replica.link.blackhole();
    await store('unheard');
    t.match(
      await replica.review(fresh()),
      { allowed: true },
      'a Lease write is tried again on a new connection',
    );
    await t.resolves(indexSays('unheard', 409), 'the dead watch is replaced');
  });

  await t.test('429, and then 410 Gone', SLOW, async (t) => {
    const throttle = await startThrottle(t, cluster);
    t.teardown(() => void (replica.link.backends = [cluster.port]));
    replica.link.backends = [throttle.port];
    replica.link.cut();
    await store('leaver');
    await indexSays('leaver', 409);

    throttle.on = true;
    const resumesFrom = await until('a throttled watch', () =>
      throttle.refused
        .findLast(({ pathname }) => pathname.endsWith('/users'))
        ?.searchParams.get('resourceVersion'),
    );
    t.match(await replica.review(fresh()), refusal(/Too many requests/));
    await keepsServing(t);

    // A restart empties the history that watches are served from.
    await client.delete(USER, { metadata: { name: 'leaver' } });
    await store('joiner');
    await cluster.restartApiServer();
    await until('users', () => client.get(USER, 'joiner'));
    const options = { resourceVersion: resumesFrom, seconds: 5, signal: new AbortController().signal };
    await t.rejects(
      watch(client, USER, options, () => undefined),
      { status: 410 },
      'its watch cannot be resumed',
    );
    throttle.on = false;
    await indexSays('joiner', 409);
    t.equal(await codeFor('leaver'), 200, 'what it missed is made up for');
  });

  await t.test('revoked permissions', SLOW, async (t) => {
    await revoke('leases');
    const denied = await until('a denial', () =>
      replica.review(fresh()).then((answer) => !answer.allowed && answer),
    );
    t.match(denied, refusal(/cannot create resource "leases"/));

    await revoke('users');
    const stale = await until(
      'an old index',
      () => replica.review(fresh(true)).then((answer) => !answer.allowed && answer),
      120_000,
    );
    t.match(stale, refusal(/the index of users is \d+ s old: .*cannot list resource "users"/));
    await keepsServing(t);

    const starter = await startReplica(t);
    t.equal(await starter.status('/readyz'), 503);
    t.match(await starter.review(fresh(true)), refusal(/has not synced: .*cannot list resource "users"/));
    t.match(await starter.review(login), { allowed: true });

    await grant('users');
    await starter.ready();
    await grant('leases');
    await recovers(t);
  });

  t.equal(await replica.process.stop(), 0, 'one process went through it all, and ends in good order');
});
