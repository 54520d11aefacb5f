import t from 'tap';
import { REPLICA_SELECTOR } from '../../src/bootstrap/replicas/peers.js';
import { certificatesOf } from '../../src/bootstrap/trust/keyring.js';
import { EVENT, LEASE, SECRET } from '../../src/k8s/resource.js';
import { parseCaBundle } from '../../src/pki/x509.js';
import { startCluster } from '../support/cluster.js';
import { startCli } from '../support/process.js';
import {
  configurationOf,
  edit,
  keyringOf,
  NAMESPACE,
  operate,
  secretOf,
  startService,
  untilEnforced,
} from '../support/replicas.js';
import { kubernetes, needs } from '../support/tools.js';
import { startTraffic } from '../support/traffic.js';
import { until } from '../support/wait.js';

const SHORT_LIVED = ['--settle=1', '--cert-lifetime=30'];
// Leaves the test time to catch a stage.
const UNHURRIED = [...SHORT_LIVED, '--settle=4'];

t.test('two replicas under steady writes', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t);
  const service = await startService(t, cluster);
  const signer = async () => (await keyringOf(cluster))?.signing?.id;
  const leases = () => cluster.client.list(LEASE, { namespace: NAMESPACE, labelSelector: REPLICA_SELECTOR });
  const published = async () =>
    parseCaBundle((await configurationOf(cluster)).webhooks[0].clientConfig.caBundle);

  await t.test('rotate says so when no replica is running', async (t) => {
    t.match(await operate(cluster, 'rotate'), {
      code: 2,
      stderr: /no replica is running in namespace ks-admission/,
    });
    t.equal(await secretOf(cluster), undefined);
  });

  let replicas = await Promise.all([service.addReplica(SHORT_LIVED), service.addReplica(SHORT_LIVED)]);
  await untilEnforced(cluster);
  await until('defaulting', async () => (await configurationOf(cluster, 'mutating')).webhooks);

  /** Runs `action` under traffic, and gives what the traffic saw. */
  const underTraffic = async (action) => {
    const traffic = startTraffic(cluster, () => service.proxy.backends);
    const getsThrough = (writes = traffic.seen.writes, handshakes = traffic.seen.handshakes) =>
      until('traffic', () => traffic.seen.writes > writes + 4 && traffic.seen.handshakes > handshakes + 4);
    try {
      await getsThrough();
      await action(traffic.seen);
      await getsThrough();
    } finally {
      await traffic.stop();
    }
    t.comment(
      `${traffic.seen.writes} writes, ${traffic.seen.handshakes} handshakes, ${traffic.seen.failures.length} failures`,
    );
    return traffic.seen;
  };
  const withNoFailure = (name, action) =>
    t.test(name, async (t) =>
      t.same((await underTraffic((seen) => action(t, seen))).failures, [], 'no failure'),
    );

  await withNoFailure('five rotations', async (t) => {
    const signers = new Set([await signer()]);
    for (let round = 0; round < 5; round++) {
      const { code, stdout } = await operate(cluster, 'rotate');
      t.equal(code, 0);
      t.match(stdout, /^requested .*\ncreated .*\npublished .*\nsigning .*\nserved .*\nretir/);
      t.match(stdout, `CA ${await signer()} now signs`);
      signers.add(await signer());
    }
    t.equal(signers.size, 6);
    const reasons = (await cluster.client.list<any>(EVENT, { namespace: NAMESPACE })).map(
      ({ reason }) => reason,
    );
    t.equal(reasons.filter((reason) => reason === 'RotationStarted').length, 5, 'each leaves an Event');
  });

  await withNoFailure('a rolling restart', async () => {
    for (const [index, old] of replicas.entries()) {
      replicas[index] = await service.addReplica(SHORT_LIVED);
      await service.removeReplica(old);
    }
  });

  await withNoFailure('a deleted Secret, while a replica starts', async (t) => {
    const lost = await signer();
    const starting = service.addReplica(SHORT_LIVED);
    await until('its Lease', async () => (await leases()).length > 2);
    await cluster.client.delete(SECRET, { metadata: { name: 'ks-admission-ca', namespace: NAMESPACE } });
    const third = await starting;
    await until('a new signer', async () => ![undefined, lost].includes(await signer()));
    t.ok(
      (await keyringOf(cluster))!.retiring.some(({ id }) => id === lost),
      'the lost CA is still trusted',
    );
    await service.removeReplica(third);
  });

  await withNoFailure('a corrupt Secret', async () => {
    const lost = await signer();
    await edit(
      cluster,
      SECRET,
      'ks-admission-ca',
      (secret) => (secret.data['keyring.json'] = btoa('{"signing":')),
      NAMESPACE,
    );
    await until('a new signer', async () => ![undefined, lost].includes(await signer()));
  });

  await withNoFailure('certificates renew, and old CAs leave', async (t) => {
    const ca = await signer();
    const issued = (replica) =>
      replica.logs().filter((line) => line.msg === 'serving a new certificate' && line.ca === ca);
    await until('a renewal on each replica', () => replicas.every((replica) => issued(replica).length >= 2));
    await until('one CA in the bundle', async () => (await published()).length === 1);
    t.equal(await signer(), ca);
  });

  await withNoFailure('a leaked key', async (t) => {
    const [leaked] = await published();
    t.match(await operate(cluster, 'rotate', '--leaked'), { code: 0, stdout: /dropped/ });
    const bundle = await published();
    t.equal(bundle.length, 1);
    t.not(bundle[0].fingerprint256, leaked.fingerprint256);
  });

  const STAGES = {
    requested: async () => true,
    publishing: async () => (await keyringOf(cluster))!.next,
    published: async () => {
      const { next } = (await keyringOf(cluster))!;
      return next && (await published()).some((ca) => ca.toString() === next.cert);
    },
    signing: async (old) => (await signer()) !== old,
  };
  const onTrust = (failures) => failures.filter((text) => /x509|certificate|tls:/i.test(text));
  const requestRotation = () =>
    edit(
      cluster,
      SECRET,
      'ks-admission-ca',
      ({ metadata }) => (metadata.annotations['ks-admission/rotate'] = 'now'),
      NAMESPACE,
    );

  const trusted = async (id) => certificatesOf((await keyringOf(cluster))!).some((ca) => ca.id === id);

  for (const [stage, reached] of Object.entries(STAGES)) {
    await t.test(`kill -9 of every replica at the stage "${stage}"`, async (t) => {
      const old = await signer();
      const { failures } = await underTraffic(async () => {
        if (stage === 'requested') replicas.forEach((replica) => replica.signal('SIGSTOP'));
        await requestRotation();
        await until(stage, () => reached(old));
        await Promise.all(replicas.map((replica) => service.removeReplica(replica, 'SIGKILL')));
        t.equal((await signer()) !== old, stage === 'signing', 'they died at that stage');
        t.ok(await trusted(old), 'and before the old one had left');
        replicas = await Promise.all([service.addReplica(UNHURRIED), service.addReplica(UNHURRIED)]);
        await until('the new CA to sign', async () => (await signer()) !== old);
        if (stage === 'signing')
          await until('the old CA to leave', async () => !(await trusted(old)), 120_000);
      });
      t.same(onTrust(failures), []);
    });
  }

  await t.test('an API server restart in the middle of a rotation', async (t) => {
    const old = await signer();
    const { failures } = await underTraffic(async () => {
      const rotation = startCli(t, ['rotate', `--kubeconfig=${cluster.kubeconfig}`]);
      await until('the rotation to begin', STAGES.publishing);
      await cluster.restartApiServer();
      t.equal(await rotation.exited, 0);
    });
    t.not(await signer(), old);
    t.same(onTrust(failures), []);
    t.ok(await trusted(old), 'the old CA is retiring');
  });
});
