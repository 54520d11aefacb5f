import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import t from 'tap';
import { resourcePath } from '../../../src/kube-client/paths.js';
import { leaseNameOf } from '../../../src/webhooks/users/live/lease.js';
import { USER } from '../../../src/webhooks/users/directory.js';
import { tempDir } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startTcpProxy } from '../../support/tcp-proxy.js';
import { kubernetes, needs } from '../../support/tools.js';
import { ACCOUNT, EMAIL_PATH, listLeases, setUpReplicas, user } from '../../support/user-replicas.js';
import { sleep, until } from '../../support/wait.js';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const SLOW = { timeout: 600_000 };
const PATIENT = { timeoutMs: 60_000 };

t.test('unique addresses through two replicas', needs(kubernetes()), async (t) => {
  const dir = tempDir(t);
  const rules = [
    { level: 'Metadata', users: [ACCOUNT], omitStages: ['ResponseStarted', 'ResponseComplete'] },
  ];
  writeFileSync(
    join(dir, 'policy'),
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }),
  );
  const cluster = await startCluster(t, {
    crds: [USER],
    apiServerArgs: [`--audit-policy-file=${join(dir, 'policy')}`, `--audit-log-path=${join(dir, 'audit')}`],
  });
  const { client } = cluster;
  const { startReplica, entryFor, register, keyPair } = await setUpReplicas(t, cluster);
  await client.create(USER, user('twin-1', 'twin@example.com'));
  await client.create(USER, user('twin-2', 'twin@example.com'));

  // A label picks the replica, so that every race is sure to involve both.
  const replicas = await Promise.all([startReplica(t), startReplica(t)]);
  const fronts = await Promise.all(replicas.map(({ port }) => startTcpProxy(t, [port])));
  await Promise.all(replicas.map((replica) => replica.ready()));

  // Another webhook, which holds a write back for as long as its label says, or refuses it.
  const delayed = new Set<string>();
  const other = https.createServer(keyPair, async (request, response) => {
    const { uid, object } = ((await json(request)) as any).request;
    const { other: seconds } = object.metadata.labels;
    delayed.add(object.metadata.name);
    await sleep(Number(seconds) * 1000 || 0);
    const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ ...review, response: { uid, allowed: seconds !== 'refuse' } }));
  });
  await once(other.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => other.close().closeAllConnections());

  const having = (key: string) => ({ objectSelector: { matchExpressions: [{ key, operator: 'Exists' }] } });
  await register('users', [
    ...fronts.map(({ port }, via) =>
      entryFor(`via-${via}.example.com`, `https://127.0.0.1:${port}${EMAIL_PATH}`, having(`via-${via}`)),
    ),
    entryFor('legacy.example.com', `https://127.0.0.1:${fronts[1].port}${EMAIL_PATH}-user`, having('legacy')),
    entryFor(
      'other.example.com',
      `https://127.0.0.1:${(other.address() as AddressInfo).port}`,
      having('other'),
    ),
  ]);

  const via = (index: number) => ({ [`via-${index % 2}`]: 'yes' });
  const create = (name: string, email: string, index = 0, labels = {}, options = {}) =>
    client.create(USER, user(name, email, { ...via(index), ...labels }), { ...PATIENT, ...options });
  const patch = (name: string, body: object, options = {}) =>
    client.request('PATCH', resourcePath(USER, { name }), {
      ...PATIENT,
      ...options,
      body,
      contentType: 'application/merge-patch+json',
    });
  const move = (name: string, email: string) => patch(name, { spec: { email } });
  const remove = (name: string) => client.delete(USER, { metadata: { name } });
  const holdersOf = async (prefix: string) => {
    const counts = new Map<string, number>();
    for (const { spec } of await client.list<any>(USER))
      if (spec.email.startsWith(prefix)) counts.set(spec.email, (counts.get(spec.email) ?? 0) + 1);
    return [...counts.values()];
  };
  const race = (name: string, email = `${name}@example.com`) =>
    Promise.allSettled(range(8).map((index) => create(`${name}-${index}`, email, index)));
  const hasLease = async (email: string) =>
    (await listLeases(cluster)).some(({ metadata }) => metadata.name === leaseNameOf(email));

  await until('the registration', () =>
    create('probe', 'malformed', 0, {}, { query: { dryRun: 'All' } }).then(
      () => false,
      ({ status }) => status === 400,
    ),
  );

  await t.test('what a review costs', SLOW, async (t) => {
    // All but the informers' own calls, and those for the FlowSchema.
    const calls = () =>
      readFileSync(join(dir, 'audit'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter(
          ({ verb, requestURI }) => verb !== 'watch' && !/limit=|flowcontrol|clusterroles/.test(requestURI),
        )
        .map(({ verb, objectRef }) => `${verb} ${objectRef?.resource}`);
    const warnings: string[] = [];
    const onWarning = (warning: string) => warnings.push(warning);
    const dryRun = { query: { dryRun: 'All' } };

    await patch('twin-1', { metadata: { labels: via(0) }, status: { lastLoginTime: 'now' } }, { onWarning });
    t.match(warnings, [/another user has the same address: twin@example.com/]);
    await create('dry', 'dry@example.com', 1, {}, dryRun);
    await t.rejects(create('dry', 'twin@example.com', 0, {}, dryRun), { status: 409 });
    t.same(calls(), [], 'no call for an unchanged address or a dry run');

    await create('first', 'first@example.com');
    t.same(calls(), ['create leases'], 'one call for the usual create');
    await t.rejects(create('second', 'first@example.com', 1), {
      status: 409,
      message:
        'admission webhook "via-1.example.com" denied the request: user email: first@example.com already exists',
    });
  });

  await t.test('200 rounds of eight creates store exactly one user each', SLOW, async (t) => {
    for (const round of range(200)) await race(`round-${round}`);
    t.same(await holdersOf('round-'), Array(200).fill(1));
  });

  await t.test('200 rounds of eight updates move exactly one user each', SLOW, async (t) => {
    for (const index of range(8)) await create(`mover-${index}`, '', index);
    const counts: number[] = [];
    for (const round of range(200)) {
      const email = `moved-${round}@example.com`;
      await Promise.allSettled(range(8).map((index) => move(`mover-${index}`, email)));
      const movers = await Promise.all(range(8).map((index) => client.get<any>(USER, `mover-${index}`)));
      counts.push(movers.filter(({ spec }) => spec.email === email).length);
    }
    t.same(counts, Array(200).fill(1));
  });

  await t.test('an address is free at once, through the other replica', SLOW, async (t) => {
    for (const turn of range(20)) {
      await create(`deleted-${turn}`, 'deleted@example.com', turn);
      await remove(`deleted-${turn}`);
    }
    for (const turn of range(20)) {
      await create(`changed-${turn}`, 'changed@example.com', turn);
      await move(`changed-${turn}`, '');
    }
    for (const turn of range(20)) {
      await move(`changed-${turn}`, 'changed@example.com');
      await (turn % 4 < 2 ? remove(`changed-${turn}`) : move(`changed-${turn}`, ''));
    }
    await t.resolves(create('last', 'changed@example.com'));
    await t.resolves(
      until('the claim of a deleted user to go', async () => !(await hasLease('deleted@example.com'))),
    );
  });

  await t.test('an import that is run again holds no address', SLOW, async (t) => {
    for (const turn of range(4)) {
      const [name, email] = [`rerun-${turn}`, `rerun-${turn}@example.com`];
      await create(name, email);
      await t.rejects(create(name, email, turn), {
        status: 409,
        message: new RegExp(`"${name}" already exists`),
      });
      await remove(name);
      await t.resolves(create(`heir-${turn}`, email, turn >> 1));
    }
  });

  await t.test('a write that is never stored keeps others out, but not its own retry', SLOW, async (t) => {
    await t.rejects(create('refused', 'refused@example.com', 0, { other: 'refuse' }), /other.example.com/);
    await until('its claim', () => hasLease('refused@example.com'));
    await t.rejects(
      create('rival', 'refused@example.com', 1),
      /is claimed by a write to another user.* retry in \d+ s/,
    );
    await t.resolves(create('refused', 'refused@example.com', 1));
  });

  await t.test('both entries of an upgraded cluster admit one write', SLOW, async (t) => {
    for (const turn of range(10))
      await create(`twice-${turn}`, `twice-${turn}@example.com`, 0, { legacy: 'yes' });
    const generated = {
      ...user('', 'twice-generated@example.com'),
      metadata: { generateName: 'twice-', labels: { ...via(0), legacy: 'yes' } },
    };
    await client.create<any>(USER, generated);
    await t.rejects(client.create<any>(USER, generated), /already exists/);
    t.same(await holdersOf('twice-'), Array(11).fill(1));
  });

  await t.test('spellings of one mailbox are all admitted, with a warning', SLOW, async (t) => {
    const spellings = ['Kim@example.com', 'kim@example.com', 'Kim <kim@example.com>'];
    await Promise.all(spellings.map((email, index) => create(`kim-${index}`, email, index)));
    let warning = '';
    const options = { query: { dryRun: 'All' }, onWarning: (text: string) => (warning = text) };
    await until('a warning', () => create('kim', 'KIM@example.com', 0, {}, options).then(() => warning));
    t.match(warning, /the same mailbox, written differently: KIM@example.com/);
  });

  await t.test('a lagging watch never yields two', SLOW, async (t) => {
    await create('lag-leaver', 'left@example.com', 1);
    await until('the index', () =>
      create('x', 'left@example.com', 1, {}, { query: { dryRun: 'All' } }).then(
        () => false,
        () => true,
      ),
    );
    // Its watches hear nothing more, while new connections work.
    replicas[1].link.blackhole();
    await create('lag-first', 'lag-stored@example.com', 0);
    await remove('lag-leaver');
    await t.rejects(create('lag-second', 'lag-stored@example.com', 1), /already exists/);
    await t.resolves(create('lag-heir', 'left@example.com', 1), 'nor does it keep a freed address taken');

    replicas[1].link.delayMs = 100;
    for (const round of range(10)) await race(`lag-${round}`);
    replicas[1].link.delayMs = 0;
    t.same(await holdersOf('lag-'), Array(11).fill(1));
  });

  await t.test('neither a write delayed by 25 s nor a killed replica yields two', SLOW, async (t) => {
    let stored = false;
    const slow = create('slow', 'slow@example.com', 0, { other: '25' }).finally(() => (stored = true));
    await until('the delayed write', async () => delayed.has('slow') && (await hasLease('slow@example.com')));
    const rivals = (async () => {
      for (let turn = 0; !stored; turn++)
        await Promise.allSettled([create(`slow-${turn}`, 'slow@example.com', turn), sleep(200)]);
    })();

    for (const round of range(4)) {
      const victim = round % 2;
      const racing = race(`killed-${round}`);
      await until('a claim', () => hasLease(`killed-${round}@example.com`));
      // A second race is still on its way in when the first has its claim.
      const late = race(`killed-late-${round}`);
      await sleep(round * 5);
      await replicas[victim].process.stop('SIGKILL');
      fronts[victim].backends = [replicas[1 - victim].port];
      await Promise.all([racing, late]);
      replicas[victim] = await startReplica(t);
      await replicas[victim].ready();
      fronts[victim].backends = [replicas[victim].port];
      await Promise.all([
        race(`killed-again-${round}`, `killed-${round}@example.com`),
        race(`killed-late-again-${round}`, `killed-late-${round}@example.com`),
      ]);
    }
    await Promise.all([slow, rivals]);
    t.same(await holdersOf('slow@'), [1]);
    t.same(new Set(await holdersOf('killed-')), new Set([1]));
  });
});
