import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { CRD, NAMESPACE } from '../../../src/k8s/resource.js';
import { CONFIGURATION_RESOURCE } from '../../../src/k8s/webhook-configuration.js';
import { tempDir } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { convertedCrdFor, resourcesOf } from '../../support/crds.js';
import { documentedCode, folderOf, render } from '../../support/manifests.js';
import { installOriginals } from '../../support/originals-chart.js';
import { deploy } from '../../support/pods.js';
import { cli, run } from '../../support/process.js';
import { assertFlawless, sampleWrites } from '../../support/steady-writes.js';
import { helm, kubernetes, needs } from '../../support/tools.js';
import { until } from '../../support/wait.js';

async function removal(t, version: string, mode: string) {
  const cluster = await startCluster(t, { version });
  const { client } = cluster;
  const writes = await sampleWrites(cluster);
  const originals = await installOriginals(t, cluster, '3.9.0');
  const kubefed = await client.get<any>(CONFIGURATION_RESOURCE.validating, 'validations.core.kubefed.io');
  kubefed.webhooks[1].objectSelector.matchExpressions = [
    { key: 'example.com/skip', operator: 'DoesNotExist' },
  ];
  await client.update(CONFIGURATION_RESOURCE.validating, kubefed);
  const asInstalled = await originals.entries();
  const crds = resourcesOf('conversion').map((type) => convertedCrdFor(type));
  for (const crd of crds) await client.create(CRD, crd);
  const storedCrds = () => Promise.all(crds.map(({ metadata }) => client.get<any>(CRD, metadata.name)));
  const conversions = async () =>
    (await storedCrds()).map(({ spec }) => spec.conversion.webhook.clientConfig);
  const untilRepointed = () =>
    until('the CRDs to call us', async () =>
      (await conversions()).every(({ service }) => service.name === 'ks-admission'),
    );
  const pods = await deploy(t, cluster, mode);

  // With the pod's own rights, as under kubectl exec.
  const command = (name: string) =>
    cli([name, `--kubeconfig=${pods.kubeconfig}`, '--namespace=ks-admission']);
  async function takeOver(t) {
    await pods.sync();
    t.match(await command('take-over'), { code: 0 });
    await until('the mutes', originals.allMuted);
    await untilRepointed();
    await writes.untilJudged();
  }
  async function assertHandedBack(t) {
    t.same(await originals.entries(), asInstalled, 'the originals are as they were');
    t.match(
      await conversions(),
      crds.map(() => ({
        service: { name: 'ks-controller-manager' },
        caBundle: asInstalled[0].clientConfig.caBundle,
      })),
      "the CRDs call the original, with its webhooks' caBundle",
    );
    t.notMatch(
      JSON.stringify((await storedCrds()).map(({ metadata }) => metadata.annotations)),
      'ks-admission',
    );
    for (const type of Object.values(CONFIGURATION_RESOURCE)) {
      t.equal(await client.get(type, 'ks-admission'), undefined, `our ${type.kind} is gone`);
    }
    await t.resolves(writes.untilJudged(), 'the originals judge writes');
  }
  function wayOut(t) {
    const home = tempDir(t);
    symlinkSync(cluster.tools.kubectl, join(home, 'kubectl'));
    const script = `PATH=${home}\n${documentedCode('With kubectl alone')}`;
    return run('sh', ['-c', script], { env: { HOME: home, KUBECONFIG: cluster.kubeconfig } });
  }
  const remove = () => cluster.tryKubectl(['delete', '-k', folderOf(mode), '--wait=false']);

  await pods.sync();
  await until('the mutes', originals.allMuted);
  await untilRepointed();
  await writes.untilJudged();

  await t.test('kubectl delete -k is refused and harms nothing', async (t) => {
    const live = () => cluster.kubectl(['get', '-k', folderOf(mode), '-o', 'json']);
    const before = await live();
    const stop = writes.keepWriting(t);
    const { code, stderr } = await remove();
    t.equal(code, 1);
    t.equal(stderr.match(/denied the request.*hand-back/g)?.length, (await render(cluster, mode)).length);
    t.equal(await live(), before);
    assertFlawless(t, await stop());
  });

  await t.test('the documented kubectl commands hand back while replicas run', async (t) => {
    const stop = writes.keepWriting(t);
    t.match(await wayOut(t), { code: 0 });
    await assertHandedBack(t);
    await pods.rollOut();
    await assertHandedBack(t);
    assertFlawless(t, await stop());
  });

  await t.test('and with none running, also when repeated', async (t) => {
    await takeOver(t);
    await pods.killReplicas();
    t.match(await wayOut(t), { code: 0, stderr: /^$/ });
    await assertHandedBack(t);
    t.match(await wayOut(t), { code: 0, stderr: /^$/ });
    await assertHandedBack(t);
  });

  await t.test('after hand-back the deletion works', async (t) => {
    await takeOver(t);
    const stop = writes.keepWriting(t);
    t.match(await command('hand-back'), {
      code: 0,
      stderr: /could not check whether the originals work: .*forbidden/,
    });
    await assertHandedBack(t);
    t.match(await remove(), { code: 0 });
    // No controller runs here to finish deleting the namespace.
    const left = await cluster.kubectl(['get', '-k', folderOf(mode), '--ignore-not-found', '-o', 'name']);
    t.equal(left, 'namespace/ks-admission\n');
    t.match(await client.get(NAMESPACE, 'ks-admission'), { status: { phase: 'Terminating' } });
    await assertHandedBack(t);
    assertFlawless(t, await stop());
  });
}

for (const [version, mode] of [
  ['1.20.3', 'service-1.20'],
  ['1.34.3', 'base'],
]) {
  t.test(`removal from Kubernetes ${version}`, needs(kubernetes(version), helm('3.9.0')), (t) =>
    removal(t, version, mode),
  );
}
