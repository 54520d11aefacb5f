import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { EVENT, SECRET } from '../../src/k8s/resource.js';
import { parseCaBundle } from '../../src/pki/x509.js';
import { CONFIGURATION_RESOURCE } from '../../src/k8s/webhook-configuration.js';
import { watch } from '../../src/kube-client/watch.js';
import { makeCertificates } from '../support/certificates.js';
import { tempDir } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { freePort } from '../support/network.js';
import {
  configurationOf,
  edit,
  entryNames,
  keyringOf,
  launchReplica,
  NAMESPACE,
  operate,
  readiness,
  secretOf,
  startService,
  untilEnforced,
} from '../support/replicas.js';
import { kubernetes, needs } from '../support/tools.js';
import { sleep, until } from '../support/wait.js';

t.test('repairs', needs(kubernetes()), async (t) => {
  const dir = tempDir(t);
  const auditLog = join(dir, 'audit.log');
  const rules = [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete'] }];
  writeFileSync(
    join(dir, 'policy.json'),
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }),
  );
  const apiServerArgs = [`--audit-policy-file=${join(dir, 'policy.json')}`, `--audit-log-path=${auditLog}`];
  const cluster = await startCluster(t, { apiServerArgs });
  const { client } = cluster;
  const service = await startService(t, cluster);
  const metricsPort = await freePort();

  /** Our writes so far, apart from Lease renewals and dry runs. */
  const writes = () =>
    readFileSync(auditLog, 'utf8')
      .split('\n')
      .filter((line) => line.includes('"userAgent":"ks-admission"') && !/\/leases|dryRun=/.test(line)).length;
  const assertAtRest = async (t, ms) => {
    await until('the writes to end', async () => writes() === (await sleep(1500), writes()));
    const before = writes();
    await sleep(ms);
    t.ok(before > 0);
    t.equal(writes(), before, 'at rest there are no writes');
  };

  const [first, ...others] = await Promise.all([
    service.addReplica([`--metrics-addr=127.0.0.1:${metricsPort}`]),
    ...[1, 2, 3].map(() => service.addReplica()),
  ]);
  await untilEnforced(cluster);

  await t.test('replicas that start at once agree on one CA', async (t) => {
    const keyring = (await keyringOf(cluster))!;
    t.same([keyring.next, keyring.retiring], [undefined, []]);
    const served = [first, ...others].flatMap((replica) => replica.logs().flatMap(({ ca }) => ca ?? []));
    t.same(served, Array(4).fill(keyring.signing!.id));
    // Longer than both a Lease's renewal and the idle pass.
    await assertAtRest(t, 10_000);
    await Promise.all(others.map((replica) => service.removeReplica(replica)));
  });

  const foreign = (await makeCertificates()).ca.cert;
  const BLOWS = {
    'an overwritten caBundle': (entry) => (entry.clientConfig.caBundle = btoa(foreign)),
    'an emptied caBundle': (entry) => delete entry.clientConfig.caBundle,
    'a foreign CA': ({ clientConfig }) =>
      (clientConfig.caBundle = btoa(atob(clientConfig.caBundle) + foreign)),
    'an edited entry': (entry) => (entry.failurePolicy = 'Ignore'),
    'a repointed entry': (entry) => (entry.clientConfig.service.name = 'elsewhere'),
    'a deleted configuration': undefined,
  };
  for (const [type, resource] of Object.entries<any>(CONFIGURATION_RESOURCE)) {
    for (const [blow, change] of Object.entries(BLOWS)) {
      await t.test(`${blow} is repaired within a second (${type})`, async (t) => {
        const before = await configurationOf(cluster, type as any);
        const events: { at: number; object: any }[] = [];
        const stop = new AbortController();
        const selection = {
          fieldSelector: 'metadata.name=ks-admission',
          resourceVersion: before.metadata.resourceVersion,
        };
        const watching = watch(
          client,
          resource,
          { ...selection, seconds: 60, signal: stop.signal },
          ({ type, object }) => {
            if (type !== 'BOOKMARK') events.push({ at: performance.now(), object });
          },
        );
        if (change) await edit(cluster, resource, 'ks-admission', ({ webhooks }) => change(webhooks[0]));
        else await client.delete(resource, before);
        await until('the repair', () => events.length >= 2);
        stop.abort();
        await watching.catch(() => undefined);
        t.strictSame(events[1].object.webhooks, before.webhooks);
        t.ok(events[1].at - events[0].at < 1000, `took ${Math.round(events[1].at - events[0].at)} ms`);
        t.equal((await readiness(first.port)).status, 200, 'and the replica stays ready');
      });
    }
  }

  await t.test('repairs leave Events, log lines and metrics', async (t) => {
    const repaired = async () =>
      (await client.list<any>(EVENT, { namespace: NAMESPACE })).filter(({ reason }) => reason === 'Repaired');
    await until('the Events', async () => (await repaired()).length === 12);
    t.match((await repaired())[0], {
      type: 'Warning',
      involvedObject: { kind: 'Secret', name: 'ks-admission-ca' },
    });
    t.equal(first.logs().filter(({ repair }) => repair).length, 12);

    const scrape = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    await until('the probe', async () => (await scrape()).includes('ks_admission_probe_success 1'));
    const metrics = await scrape();
    for (const [kind, count] of Object.entries({ 'ca-bundle': 6, entry: 4, configuration: 2, mute: 0 })) {
      t.match(metrics, `ks_admission_repairs_total{kind="${kind}"} ${count}\n`);
    }
    t.match(
      metrics,
      `ks_admission_ca_expiry_timestamp_seconds ${(await keyringOf(cluster))!.signing!.notAfter / 1000}\n`,
    );
    t.match(metrics, /ks_admission_cache_age_seconds\{cache="ca-secret"\} \d/);
    t.notMatch(first.stdout, /PRIVATE KEY|BEGIN CERTIFICATE/);
  });

  await t.test('two sets of flags side by side do not fight', async (t) => {
    const other = await service.addReplica([
      '--webhooks=users',
      '--settle=2',
      '--cert-lifetime=3600',
      '--ca-lifetime=86400',
    ]);
    t.same(
      await entryNames(cluster, 'mutating'),
      [],
      'it is ready only once no entry calls a path that it lacks',
    );
    await assertAtRest(t, 5000);
    await service.removeReplica(other);
    await until('the paths to come back', async () => (await entryNames(cluster, 'mutating')).length);
  });

  await t.test('an install in another namespace is told to wait its turn', async (t) => {
    const before = await configurationOf(cluster);
    const rival = await launchReplica(t, cluster, ['--namespace=default']);
    await until('its reason', async () =>
      (await readiness(rival.port)).text.includes('hand-back --namespace ks-admission'),
    );
    t.strictSame(await configurationOf(cluster), before);
    t.match(await operate(cluster, 'hand-back', '--namespace=default'), {
      code: 2,
      stderr: /held by the ks-admission in namespace ks-admission/,
    });
  });

  await t.test(
    'a Secret restored from an old backup keeps the CA in use until the replicas have left it',
    async (t) => {
      const backup = await secretOf(cluster);
      const old = (await keyringOf(cluster))!.signing!;
      t.equal((await operate(cluster, 'rotate', '--leaked')).code, 0);
      await edit(cluster, SECRET, 'ks-admission-ca', (secret) => (secret.data = backup.data), NAMESPACE);
      await until(
        'the old CA alone',
        async () => atob((await configurationOf(cluster)).webhooks[0].clientConfig.caBundle) === old.cert,
      );
      t.match(first.stdout, /which the Secret lacked but replicas may use/);
      service.proxy.cut();
      await untilEnforced(cluster);
    },
  );

  await t.test('a Secret in a newer format is left alone', async (t) => {
    const newer = await edit(
      cluster,
      SECRET,
      'ks-admission-ca',
      ({ data }) => (data.format = btoa('2')),
      NAMESPACE,
    );
    const error = /has format 2, and this release knows only 1/;
    await until('the error', () => error.test(first.stdout));
    await untilEnforced(cluster);
    const starting = await launchReplica(t, cluster);
    t.equal(await starting.exited, 2);
    t.match(starting.stderr, error);
    t.match(await operate(cluster, 'rotate'), { code: 2, stderr: error });
    t.strictSame(await secretOf(cluster), newer);
  });

  await t.test('a Secret that no replica survived is recovered', async (t) => {
    await service.removeReplica(first);
    const [lost] = parseCaBundle((await configurationOf(cluster)).webhooks[0].clientConfig.caBundle);
    await client.delete(SECRET, await secretOf(cluster));
    // The settle time is far longer than the wait for readiness: with nobody serving, the new CA signs at once.
    const replica = await service.addReplica(['--settle=3600']);
    await untilEnforced(cluster);
    t.same(
      (await keyringOf(cluster))!.retiring.map(({ cert }) => cert),
      [lost.toString()],
    );
    await service.removeReplica(replica);
  });

  await t.test('a CA rotates by itself, and a cluster that slept past its end recovers', async (t) => {
    await client.delete(SECRET, await secretOf(cluster));
    const SHORT_LIVED = ['--ca-lifetime=24', '--cert-lifetime=8'];
    const replica = await service.addReplica(SHORT_LIVED);
    const { signing } = (await keyringOf(cluster))!;
    await until('a rotation', async () => (await keyringOf(cluster))!.signing!.id !== signing!.id);
    t.ok(Date.now() < signing!.notAfter, 'before the old one has expired');

    await service.removeReplica(replica, 'SIGKILL');
    const last = (await keyringOf(cluster))!.signing!;
    await until('every CA with a key to expire', () => Date.now() > last.notAfter);
    await service.addReplica(['--settle=3600']);
    await untilEnforced(cluster);
    t.ok(Date.parse(new X509Certificate((await keyringOf(cluster))!.signing!.cert).validTo) > Date.now());
  });

  await t.test('a replica whose clock is days ahead goes by the API server', async (t) => {
    const fastClock = join(dir, 'fast-clock.mjs');
    writeFileSync(fastClock, 'const { now } = Date; Date.now = () => now() + 3 * 86_400_000;');
    const replica = await service.addReplica([], { env: { NODE_OPTIONS: `--import=${fastClock}` } });
    service.proxy.backends = [replica.port];
    service.proxy.cut();
    t.ok(await untilEnforced(cluster));
  });
});
