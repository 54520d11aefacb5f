import t from 'tap';
import { NAMESPACE } from '../../../src/k8s/resource.js';
import { startCluster } from '../../support/cluster.js';
import { installOriginals } from '../../support/originals-chart.js';
import { deploy } from '../../support/pods.js';
import { assertFlawless, sampleWrites } from '../../support/steady-writes.js';
import { helm, kubernetes, needs } from '../../support/tools.js';
import { until } from '../../support/wait.js';

t.test('a cluster whose installer reruns', needs(kubernetes('1.23.6'), helm('3.9.0')), async (t) => {
  const cluster = await startCluster(t, {
    version: '1.23.6',
    namespaces: ['kubesphere-system', 'kube-federation-system'],
  });
  const writes = await sampleWrites(cluster);
  const originals = await installOriginals(t, cluster, '3.9.0');
  const pods = await deploy(t, cluster, 'base');

  await t.test('fails after an upgrade, and the takeover fixes it', async (t) => {
    await originals.upgrade();
    await until('the failure', async () => (await writes.valid()).every((outcome) => outcome !== 'admitted'));
    for (const outcome of await writes.valid()) t.match(outcome, 'certificate signed by unknown authority');

    await pods.sync();
    await pods.untilRegistered('service');
    await until('the mutes', originals.allMuted);
    await t.resolves(writes.untilJudged(), 'valid objects are admitted and invalid ones denied');
  });

  await t.test('ten upgrades disturb no write', async (t) => {
    const stop = writes.keepWriting(t);
    const bundles = new Set();
    for (let round = 0; round < 10; round++) {
      await originals.upgrade();
      bundles.add((await originals.entries())[0].clientConfig.caBundle);
    }
    assertFlawless(t, await stop());
    t.equal(bundles.size, 10, 'each upgrade minted a CA');
  });

  await t.test('a rolling update disturbs no write', async (t) => {
    const stop = writes.keepWriting(t);
    await pods.rollOut();
    assertFlawless(t, await stop());
  });

  await t.test('a move to the loopback mode and back, in two steps each, disturbs no write', async (t) => {
    const stop = writes.keepWriting(t);
    for (const [mode, selector, to, running] of [
      ['loopback', 'component!=service', 'loopback', { replicas: 0, daemons: 1 }],
      ['base', 'component=service', 'service', { replicas: 2, daemons: 0 }],
    ] as const) {
      await pods.apply(mode, '-l', `app.kubernetes.io/${selector}`);
      t.match(
        (await cluster.client.get<any>(NAMESPACE, 'ks-admission')).metadata.labels,
        { 'pod-security.kubernetes.io/enforce': 'privileged' },
        'a loopback pod could be replaced meanwhile',
      );
      await pods.sync();
      t.same(pods.running(), { replicas: 2, daemons: 1 }, 'both modes run');
      await pods.untilRegistered(to);
      await pods.apply(mode);
      await pods.sync();
      t.same(pods.running(), running, `only the ${to} mode runs`);
      t.same(await writes.invalid(), ['denied', 'denied']);
    }
    assertFlawless(t, await stop());
  });

  await t.test('a move in one apply fails writes for a while, but admits nothing invalid', async (t) => {
    const stop = writes.keepWriting(t);
    await pods.apply('loopback');
    await pods.sync();
    await pods.untilRegistered('loopback');
    await writes.untilJudged();
    await pods.apply('base');
    await pods.sync();
    await pods.untilRegistered('service');
    await writes.untilJudged();
    t.equal((await stop()).invalidAdmitted, 0);
  });

  await t.test('invalid objects are still refused after every replica has been killed', async (t) => {
    const stop = writes.keepWriting(t);
    await pods.killReplicas();
    await pods.sync();
    await writes.untilJudged();
    t.equal((await stop()).invalidAdmitted, 0);
    t.ok(await originals.allMuted(), 'and not by the originals');
  });

  await t.test('the manifests allowed every call that the server made', async (t) => {
    t.same(
      pods.logs().filter((line) => /is forbidden/.test(JSON.stringify(line))),
      [],
    );
  });
});

t.test('Helm 4', needs(kubernetes('1.34.3'), helm('4.2.0')), async (t) => {
  const cluster = await startCluster(t, { version: '1.34.3' });
  const writes = await sampleWrites(cluster);
  const originals = await installOriginals(t, cluster, '4.2.0');
  const pods = await deploy(t, cluster, 'base');
  await writes.untilJudged();

  const stop = writes.keepWriting(t);
  await pods.sync();
  await until('the mutes', originals.allMuted);
  const refusal = await originals.upgrade().catch(({ message }) => message);
  t.match(
    refusal,
    /conflict.*objectSelector/,
    'server-side apply conflicts where the chart sets the selector',
  );
  t.notMatch(refusal, 'core.kubefed.io', 'and only there');
  await originals.upgrade('--server-side=false');
  t.ok(await originals.allMuted(), 'a client-side upgrade keeps the mutes');
  assertFlawless(t, await stop());
});
