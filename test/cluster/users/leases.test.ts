import t from 'tap';
import { LEASE } from '../../../src/k8s/resource.js';
import { HOLD_LIFETIME_MS } from '../../../src/webhooks/users/live/lease.js';
import { LiveUsers } from '../../../src/webhooks/users/live/live-users.js';
import { USER } from '../../../src/webhooks/users/directory.js';
import { startCluster } from '../../support/cluster.js';
import { silentLog } from '../../support/server.js';
import { kubernetes, needs } from '../../support/tools.js';
import { listLeases, NAMESPACE, user } from '../../support/user-replicas.js';
import { sleep, until } from '../../support/wait.js';

const SLOW = { timeout: 300_000 };
const BOUNDS = { maxPending: 100, maxWaiting: 20 };

const write = (name: string, address = `${name}@example.com`) => ({
  user: name,
  address,
  uid: `${name}-1`,
  dryRun: false,
});

t.test('e-mail Leases in a real cluster', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t, { crds: [USER] });
  const { client } = cluster;
  // Time passes only when a test says so, or a review waits: no hold expires however slow the machine is.
  let now = 0;
  const clock = { now: () => now, sleep: (ms: number) => sleep(ms).then(() => void (now += ms)) };

  async function startUsers(t: any, namespace = NAMESPACE) {
    const users = new LiveUsers({ client, namespace, log: silentLog }, 'exact', { clock, ...BOUNDS });
    users.setActive(true);
    t.teardown(() => users.setActive(false));
    await until('the index', () => !users.caches()[0].unsyncedReason);
    const request = () => ({ signal: AbortSignal.timeout(60_000) });
    return {
      reserve: (write: any) => users.reserve(write, request()),
      setActive: (on: boolean) => users.setActive(on),
    };
  }

  await t.test('a missing namespace is named', SLOW, async (t) => {
    const users = await startUsers(t, 'nowhere');
    t.match(await users.reserve(write('ann')), { is: 'unknown', cause: /namespaces "nowhere" not found/ });
  });

  await t.test(
    'a dry run is answered on the spot, and the reviews that wait are bounded',
    SLOW,
    async (t) => {
      const users = await startUsers(t, 'nowhere');
      const waiting = Array.from({ length: BOUNDS.maxWaiting }, (_, index) =>
        users.reserve(write('ann', `${index}@x`)),
      );
      t.match(users.reserve(write('bob')), { is: 'unknown', cause: /other reviews are waiting/ });
      t.strictSame(users.reserve({ ...write('bob'), dryRun: true }), { is: 'free' });
      await Promise.all(waiting);
      t.match(await users.reserve(write('bob')), { cause: /nowhere/ }, 'and make room again');
    },
  );

  await t.test(
    'leftover Leases are cleaned up by the next replica, and no other Lease is',
    SLOW,
    async (t) => {
      await client.create(LEASE, { metadata: { name: 'heartbeat', namespace: NAMESPACE } });
      const first = await startUsers(t);
      await first.reserve(write('ann'));
      first.setActive(false);

      const second = await startUsers(t);
      t.match(await second.reserve(write('bob', 'ann@example.com')), { is: 'claimed' });
      now += HOLD_LIFETIME_MS;
      await until('the clean-up', async () => !(await listLeases(cluster)).length);
      t.match(await second.reserve(write('bob', 'ann@example.com')), { is: 'free' });
      t.ok(await client.get(LEASE, 'heartbeat', NAMESPACE));
    },
  );

  await t.test('an import of three times the bound is not refused', SLOW, async (t) => {
    await cluster.createNamespace('import');
    const replicas = [await startUsers(t, 'import'), await startUsers(t, 'import')];
    const total = 3 * BOUNDS.maxPending;
    const answers = new Set();
    let next = 0;
    const importer = async () => {
      while (next < total) {
        const name = `imported-${next++}`;
        answers.add(JSON.stringify(await replicas[next % 2].reserve(write(name))));
        await client.create(USER, user(name, `${name}@example.com`));
      }
    };
    await Promise.all(Array.from({ length: 8 }, importer));
    t.same([...answers], ['{"is":"free"}']);

    const count = async () => (await client.list(LEASE, { namespace: 'import' })).length;
    t.equal(await count(), total, 'its Leases stay for their lifetime');
    now += HOLD_LIFETIME_MS;
    await t.resolves(until('the clean-up', async () => !(await count())));
  });

  await t.test('their number is bounded', SLOW, async (t) => {
    await cluster.createNamespace('flooded');
    const users = await startUsers(t, 'flooded');
    let next = 0;
    const flood = async () => {
      while (next < BOUNDS.maxPending + 100) await users.reserve(write(`user-${next++}`));
    };
    await Promise.all(Array.from({ length: 16 }, flood));
    t.equal((await client.list(LEASE, { namespace: 'flooded' })).length, BOUNDS.maxPending);
    t.match(await users.reserve(write('late')), { is: 'unknown', cause: /limit of 100 recent claims/ });
    t.match(await users.reserve(write('user-0')), { is: 'free' }, 'a retry needs no new Lease');

    now += HOLD_LIFETIME_MS;
    await t.resolves(until('room', async () => (await users.reserve(write('late'))).is === 'free'));
  });
});
