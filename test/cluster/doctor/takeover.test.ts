import t from 'tap';
import { CONFIGURATION_NAME, PROBE_ENTRY } from '../../../src/registration/names.js';
import { SERVICE } from '../../../src/k8s/builtin-resources.js';
import { isMuted } from '../../../src/registration/mute.js';
import { CONFIGURATION_RESOURCE } from '../../../src/k8s/webhook-configuration.js';
import { USER } from '../../../src/webhooks/users/resources.js';
import { startCluster } from '../../support/cluster.js';
import { config, stageOriginals, user } from '../../support/doctor-stage.js';
import { freePort } from '../../support/network.js';
import { cli, startCli } from '../../support/process.js';
import { kubernetes, needs } from '../../support/tools.js';
import { until } from '../../support/wait.js';

t.test('doctor on a cluster that ks-admission has taken over', needs(kubernetes()), async (t) => {
  const cluster = await startCluster(t);
  const stage = await stageOriginals(t, cluster);
  const { client, kubeconfig } = cluster;
  const types = Object.values(CONFIGURATION_RESOURCE);
  const port = await freePort();
  const clusterIP = await cluster.createService('ks-admission', 'ks-admission', port);

  async function takeOver(t: any, again: boolean) {
    const flags = [
      `--service-port=${port}`,
      `--secure-port=${port}`,
      `--bind-address=${clusterIP}`,
      '--settle=0.2',
    ];
    const replica = startCli(t, ['serve', '--kubeconfig', kubeconfig, ...flags]);
    if (again)
      await until('take-over', async () => (await cli(['take-over', '--kubeconfig', kubeconfig])).code === 0);
    await until('the mutes', async () => {
      const all = (await Promise.all(types.map((type) => client.list<any>(type)))).flat();
      return all.every(
        ({ metadata, webhooks }) => metadata.name === CONFIGURATION_NAME || webhooks.every(isMuted),
      );
    });
    return replica;
  }

  async function isCleanOnOriginals(t: any) {
    await stage.failureOf(user('kim', 'malformed'), /denied the request/);
    await stage.admitted(config());
    const report = await stage.doctor();
    t.same(report.findings, []);
    t.notOk(report.entries.some(({ call }: any) => call === 'muted'));
  }

  await t.test('a muted original may be broken, and ours must not be', async (t) => {
    const replica = await takeOver(t, false);
    await stage.kubesphere.stop();
    await stage.kubesphere.setReady(false);
    await stage.admitted(user());
    const healthy = await stage.doctor();
    t.same(healthy.findings, []);
    t.match(healthy.notes, [/hand-back would restore a broken entry. No ready pod/]);
    const ours = healthy.entries.filter(({ configuration }: any) => configuration.endsWith('/ks-admission'));
    t.equal(
      ours.filter(({ call }: any) => call === 'answered').length,
      7,
      'the probe, and six that fail closed',
    );
    t.has(
      ours.find(({ webhook }: any) => webhook === PROBE_ENTRY),
      { call: 'answered', certificate: 'ok' },
    );
    await stage.kubesphere.reset();

    await replica.stop();
    const down = await stage.doctor();
    t.same(down.causes, ['backend-down']);
    t.equal(down.findings.length, ours.length);
    t.notMatch(down.stdout, 'take over');
    await stage.runCures(down.findings);
    await isCleanOnOriginals(t);
  });

  await t.test('users who share an address are no longer said to be locked out', async (t) => {
    // The original's stand-in knows no stored users, and admits both.
    const twins = [
      await client.create(USER, user('ann', 'a@b')),
      await client.create(USER, user('bob', 'a@b')),
    ];
    const replica = await takeOver(t, true);
    const { findings } = await stage.doctor();
    t.match(findings, {
      length: 1,
      0: { cause: 'duplicate-email', evidence: 'ks-admission admits their updates' },
    });
    for (const twin of twins) await client.delete(USER, twin);
    await replica.stop();
  });

  await t.test('muted-without-successor', async (t) => {
    await (await takeOver(t, true)).stop();
    await client.delete(SERVICE, { metadata: { name: 'ks-admission', namespace: 'ks-admission' } });
    await stage.failureOf(user(), /service "ks-admission" not found/);
    t.same((await stage.doctor()).causes, ['leftover']);

    for (const type of types) await client.delete(type, { metadata: { name: CONFIGURATION_NAME } });
    await stage.admitted(user('kim', 'malformed'));
    const { code, causes, findings } = await stage.doctor();
    t.same([code, causes, findings.length], [1, ['muted-without-successor'], 8]);
    await stage.runCures(findings);
    await isCleanOnOriginals(t);
  });
});
