// Single orders of events that the protocol must get right.
import t from 'tap';
import {
  EMAIL_LEASE_LABEL,
  HOLD_LIFETIME_MS,
  leaseNameOf,
  MAX_HOLDS_PER_LEASE,
} from '../../../../src/webhooks/users/live/lease.js';
import { ModelCluster, ModelReplica } from './model.js';

const address = 'kim@example.com';

function setUp() {
  const cluster = new ModelCluster();
  const { time, users } = cluster;
  const [a, b] = [new ModelReplica(cluster), new ModelReplica(cluster, 'exact', 5 * 3_600_000)];
  return {
    cluster,
    a,
    b,
    reserve: (replica: ModelReplica, user: string, more = {}) =>
      time.run(replica.reserve({ user, address, uid: `${user}-1`, ...more })),
    store: (name: string, email = address, uid = `${name}-1`) =>
      users.put({ metadata: { name, uid }, spec: { email } }),
    /** With both watches in step. */
    async pass(ms: number) {
      for (const wait of [0, ms]) {
        await time.run(time.sleep(wait));
        for (const replica of [a, b]) replica.watch();
      }
    },
  };
}

t.test('a retry starts the lifetime again', async (t) => {
  const { a, b, reserve, pass } = setUp();
  await reserve(a, 'ann');
  await pass(HOLD_LIFETIME_MS - 10_000);
  t.equal(await reserve(a, 'ann'), 'free');
  await pass(HOLD_LIFETIME_MS - 10_000);
  t.equal(await reserve(b, 'bob'), 'claimed');
  await pass(10_000);
  t.equal(await reserve(b, 'bob'), 'free');
});

t.test('a replica that starts among leftover claims waits out their whole lifetime', async (t) => {
  const { cluster, a, reserve, pass } = setUp();
  await reserve(a, 'ann');
  await pass(10 * HOLD_LIFETIME_MS);
  const fresh = new ModelReplica(cluster);
  t.equal(await reserve(fresh, 'bob'), 'claimed');
  await pass(HOLD_LIFETIME_MS);
  fresh.list();
  t.equal(await reserve(fresh, 'bob'), 'free', 'and a new list does not start the count again');
});

t.test("a user's deletion does not release a newer write of the same name", async (t) => {
  const { cluster, a, b, reserve, store, pass } = setUp();
  await reserve(a, 'ann');
  store('ann');
  cluster.users.remove('ann');
  await reserve(b, 'ann', { uid: 'ann-2' });
  await pass(0);
  await cluster.time.run(a.state.sweep());
  t.equal(await reserve(a, 'bob'), 'claimed');
});

t.test('a user that is stored just after it was read as absent is not taken for deleted', async (t) => {
  const { cluster, a, b, reserve, store, pass } = setUp();
  await reserve(a, 'ann');
  await pass(0);
  cluster.trips = [{ outMs: 1, backMs: 99, answered: true }];
  void cluster.time.sleep(150).then(() => {
    store('ann');
    b.watch();
  });
  t.equal(await reserve(b, 'bob'), 'taken');
  t.notMatch(JSON.stringify([...cluster.leases.objects.values()]), /bob/);
});

t.test('a replica that stalls before its claim asks its index again', async (t) => {
  const { cluster, a, b, reserve, store } = setUp();
  cluster.trips = [{ outMs: 2 * HOLD_LIFETIME_MS, backMs: 1, answered: true }];
  void cluster.time.sleep(10).then(async () => {
    cluster.trips = [];
    await a.reserve({ user: 'ann', address, uid: 'ann-1' });
    store('ann');
    await cluster.time.sleep(HOLD_LIFETIME_MS);
    await a.state.sweep();
  });
  t.match(await reserve(b, 'bob'), /^unknown: the index of users is 240 s old/);
});

t.test('a replica whose watch has stopped frees the address of a user that it saw stored', async (t) => {
  for (const sync of ['watch', 'list'] as const) {
    const { cluster, a, b, reserve, store } = setUp();
    await reserve(a, 'ann');
    store('ann');
    b[sync]();
    cluster.users.remove('ann');
    t.equal(await reserve(b, 'bob'), 'free', sync);
  }
});

t.test(
  'a user may take and leave an address any number of times, and it is still free at once',
  async (t) => {
    const { a, b, reserve, store } = setUp();
    for (let turn = 0; turn < 50; turn++) {
      await reserve(a, 'ann', { replaces: store('ann', '').metadata.resourceVersion });
      store('ann');
    }
    store('ann', '');
    t.equal(await reserve(b, 'bob'), 'free');
  },
);

t.test('a slow answer does not hide a newer claim from the sweep', async (t) => {
  const { cluster, a, b, reserve, pass } = setUp();
  cluster.trips = [{ outMs: 1, backMs: 3000, answered: true }];
  void cluster.time.sleep(10).then(async () => {
    cluster.trips = [];
    await b.reserve({ user: 'ann', address, uid: 'ann-2' });
    a.watch();
  });
  await reserve(a, 'ann');
  await pass(HOLD_LIFETIME_MS);
  await cluster.time.run(a.state.sweep());
  t.equal(cluster.leases.objects.size, 0);
});

t.test('a create whose name is taken leaves its address free', async (t) => {
  const { cluster, a, b, reserve, store, pass } = setUp();
  store('ann', 'ann@example.com');
  await pass(0);
  const again = { creates: true, uid: 'ann-2' };
  t.equal(await reserve(a, 'ann', again), 'name-taken');
  t.equal(await reserve(b, 'bob'), 'free');

  cluster.users.remove('ann');
  const other = { ...again, address: 'new@example.com' };
  t.equal(await reserve(a, 'ann', other), 'free', 'and a lagging index does not keep the name taken');
});

t.test('a repeated create holds no address once its User is deleted', async (t) => {
  for (const [first, lags] of [
    [address, false],
    [address, true],
    ['', false],
  ] as const) {
    const { cluster, a, b, reserve, store, pass } = setUp();
    if (first) await reserve(a, 'ann', { creates: true });
    store('ann', first);
    if (!lags) await pass(0);
    t.equal(await reserve(b, 'ann', { creates: true, uid: 'ann-2' }), 'name-taken');
    cluster.users.remove('ann');
    await pass(0);
    t.equal(
      await reserve(a, 'bob', { creates: true }),
      'free',
      `with "${first}", and ${lags ? 'a' : 'no'} lag`,
    );
  }
});

t.test('only Leases whose Users are not stored count towards the bound', async (t) => {
  const { cluster, a, b, reserve, store, pass } = setUp();
  const create = (replica: ModelReplica, name: string) => reserve(replica, name, { address: `${name}@x` });
  const answers = new Set();
  for (let turn = 0; turn < 5 * cluster.maxPending; turn++) {
    answers.add(await create(turn % 2 ? a : b, `user-${turn}`));
    store(`user-${turn}`, `user-${turn}@x`);
    if (turn % 10 === 9) await pass(0);
  }
  t.same([[...answers], cluster.calls], [['free'], 500], 'an import passes, at one call for each User');

  const fresh = new ModelReplica(cluster);
  for (let turn = 0; turn < cluster.maxPending; turn++) answers.add(await create(fresh, `lost-${turn}`));
  t.same([...answers], ['free'], 'a replica that starts afterwards has all its room');
  t.match(await create(fresh, 'late'), /the limit of 100/);

  await pass(HOLD_LIFETIME_MS - 10_000);
  await cluster.time.run(a.state.sweep());
  t.equal(cluster.leases.objects.size, 600, 'no Lease goes early, since a lagging replica relies on it');
  await pass(10_000);
  while (await cluster.time.run(a.state.sweep()));
  t.equal(cluster.leases.objects.size, 0);
});

t.test('a claim stays small', async (t) => {
  const { cluster, a, reserve } = setUp();
  const answers = new Set();
  for (let turn = 0; turn < 100; turn++) answers.add(await reserve(a, 'ann', { uid: `ann-${turn}` }));
  t.same([...answers], ['free'], 'however often its user retries');

  const huge = 'x'.repeat(100_000);
  let answer = '';
  for (let turn = 0; turn < MAX_HOLDS_PER_LEASE; turn++)
    answer = await reserve(a, huge, { address: `${huge}${turn} <${address}>`, uid: huge, replaces: huge });
  t.match(answer, /too many recent writes/);
  t.ok(JSON.stringify([...cluster.leases.objects.values()]).length < 8000);
});

t.test('writes with no name are different users, unless their uid is the same', async (t) => {
  const { a, b, reserve } = setUp();
  t.equal(await reserve(a, '', { uid: 'one' }), 'free');
  t.equal(await reserve(b, '', { uid: 'one' }), 'free');
  t.equal(await reserve(b, '', { uid: 'two' }), 'claimed');
  t.equal(await reserve(b, '', { uid: undefined }), 'claimed');
});

t.test('the two ways of matching meet at one claim', async (t) => {
  const { cluster, a, reserve } = setUp();
  const strict = new ModelReplica(cluster, 'mailbox');
  t.equal(await reserve(strict, 'ann'), 'free');
  t.equal(await reserve(a, 'bob'), 'claimed');
  t.equal(await reserve(a, 'bob', { address: 'Kim@example.com' }), 'free');
  t.equal(await reserve(strict, 'cy', { address: 'KIM@example.com' }), 'claimed');
});

t.test('the stored format', async (t) => {
  const { cluster, a, reserve } = setUp();
  await reserve(a, 'ann', { address: 'Kim <KIM@example.com>', replaces: '7' });
  const [{ metadata, spec }] = cluster.leases.objects.values();
  t.equal(metadata.name, 'email-5d9a0087d4ccdb9bc50e88c4713479119e48a326');
  t.strictSame(metadata.labels, { 'ks-admission/email-claim': '1' });
  t.match(JSON.parse(metadata.annotations['ks-admission/holds']), [
    {
      token: String,
      user: 'ann',
      address: 'fb9543d4c5e61e184ed66e027abdf01f819f39d0',
      uid: 'ann-1',
      replaces: '7',
    },
  ]);
  t.strictSame(spec, { holderIdentity: 'ann', leaseDurationSeconds: 120 });
});

t.test('a claim that cannot be read is honoured for its own duration', async (t) => {
  for (const [format, holds] of [
    ['2', '[]'],
    ['1', '[{'],
    ['1', '[7]'],
  ]) {
    const { cluster, a, reserve, pass } = setUp();
    cluster.leases.put({
      metadata: {
        name: leaseNameOf(address),
        labels: { [EMAIL_LEASE_LABEL]: format },
        annotations: { 'ks-admission/holds': holds },
      },
      spec: { leaseDurationSeconds: 600 },
    });
    await pass(590_000);
    await cluster.time.run(a.state.sweep());
    t.equal(await reserve(a, 'ann'), 'claimed');
    await pass(10_000);
    t.equal(await reserve(a, 'ann'), 'free');
  }
});
