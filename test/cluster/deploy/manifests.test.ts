import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import manifest from '../../../package.json' with { type: 'json' };
import { GUARD_LABEL } from '../../../src/registration/names.js';
import { DAEMON_SET, DEPLOYMENT, NAMESPACE, POD } from '../../../src/k8s/builtin-resources.js';
import { ROOT, tempDir } from '../../support/cleanup.js';
import { startCluster, type Cluster } from '../../support/cluster.js';
import { documentedCode, folderOf, OVERLAYS, render } from '../../support/manifests.js';
import { kubernetes, needs } from '../../support/tools.js';

const NAME = 'ks-admission';

const dryRunPod = ({ client }: Cluster, { metadata, spec }) =>
  client.create<any>(
    POD,
    { metadata: { ...metadata, name: NAME, namespace: NAME }, spec },
    { query: { dryRun: 'All' } },
  );

async function workloads({ client }: Cluster) {
  const specOf = async (type) => (await client.get<any>(type, NAME, NAME)).spec;
  const { labels } = (await client.get<any>(NAMESPACE, NAME)).metadata;
  return { deployment: await specOf(DEPLOYMENT), daemonSet: await specOf(DAEMON_SET), labels };
}

async function applyEach(t, cluster: Cluster, forms: string[]) {
  const fresh = new Map<string, Awaited<ReturnType<typeof workloads>>>();
  for (const form of forms) {
    await t.test(form, async (t) => {
      await cluster.kubectl(['-n', NAME, 'delete', 'deployments,daemonsets', '--all', '--wait=false']);
      const dryRun = await cluster.tryKubectl(['apply', '-k', folderOf(form), '--dry-run=server']);
      t.match(dryRun, { code: 0 }, 'passes a server-side dry run');
      const applied = await cluster.tryKubectl(['apply', '-k', folderOf(form)]);
      t.match(applied, { code: 0 });
      t.notMatch(applied.stderr, 'PodSecurity');
      fresh.set(form, await workloads(cluster));

      const objects = await render(cluster, form);
      for (const { kind, spec } of objects.filter(({ spec }) => spec?.template)) {
        await t.resolves(dryRunPod(cluster, spec.template), `so does a pod of its ${kind}`);
      }
      t.same(
        objects.filter(({ metadata }) => metadata.labels[GUARD_LABEL] !== 'true'),
        [],
        'every object is guarded',
      );
      t.notMatch(JSON.stringify(objects.map(({ spec }) => spec)), GUARD_LABEL, 'but no pod');
      t.notMatch(
        JSON.stringify(objects),
        /caBundle|"kind":"(Secret|\w+WebhookConfiguration)"/,
        'nothing can drift',
      );
    });
  }
  return fresh;
}

t.test('Kubernetes 1.20, with its own kubectl', needs(kubernetes('1.20.3')), async (t) => {
  const cluster = await startCluster(t, { version: '1.20.3', crds: [], namespaces: [NAME] });
  await applyEach(
    t,
    cluster,
    OVERLAYS.filter((name) => name.endsWith('-1.20')),
  );
});

t.test('Kubernetes 1.34', needs(kubernetes('1.34.3')), async (t) => {
  const cluster = await startCluster(t, { version: '1.34.3', crds: [], namespaces: [NAME] });
  const fresh = await applyEach(t, cluster, ['base', ...OVERLAYS.filter((name) => !name.endsWith('-1.20'))]);

  await t.test('any form applied over any other equals a fresh install', async (t) => {
    const [a, b, c, d] = ['base', 'loopback', 'host-network', 'systemd'];
    // After the first, these steps make each of the twelve moves once.
    for (const form of [a, b, c, d, a, c, a, d, b, d, c, b, a]) {
      await cluster.kubectl(['apply', '-k', folderOf(form)]);
      t.strictSame(await workloads(cluster), fresh.get(form), form);
    }
  });

  await t.test('the documented overlay sets the image of both workloads, and adds a flag', async (t) => {
    const dir = tempDir(t);
    cpSync(join(ROOT, 'manifests'), join(dir, 'manifests'), { recursive: true });
    mkdirSync(join(dir, 'mine'));
    writeFileSync(join(dir, 'mine', 'kustomization.yaml'), documentedCode('Your own overlay'));
    await cluster.kubectl(['apply', '-k', join(dir, 'mine')]);
    const { deployment, daemonSet } = await workloads(cluster);
    const containers = [deployment, daemonSet].map(({ template }) => template.spec.containers[0]);
    for (const { image } of containers)
      t.equal(image, `registry.example.com/ks-admission:${manifest.version}`);
    t.equal(containers[0].args.at(-1), '--metrics-addr=:8080');
  });

  await t.test('the base enforces the restricted profile', async (t) => {
    await t.rejects(
      dryRunPod(cluster, fresh.get('host-network')!.deployment.template),
      /PodSecurity "restricted/,
    );
  });
});
