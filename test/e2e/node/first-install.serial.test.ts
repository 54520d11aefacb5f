// The operator's cluster: Kubernetes 1.20 and Docker 20.10.8, on one tainted control-plane node.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { releaseFiles } from '../../../scripts/release-files.js';
import { ROOT, tempDir } from '../../support/cleanup.js';
import { documentedCode } from '../../support/manifests.js';
import { exits, stopAtFailure, inPod, uninstallsCleanly, untilPods } from '../../support/node/checks.js';
import {
  installBrokenKubeSphere,
  outcomes,
  registrations,
  untilOutcomes,
  untilWorking,
  WORKING,
} from '../../support/node/kubesphere.js';
import { needsNode, startNode } from '../../support/node/node.js';
import { run } from '../../support/process.js';
import { until } from '../../support/wait.js';

const VERSION = process.env.NODE_TEST_KUBERNETES ?? '1.20.3';
const LIMIT_MS = 60_000;

t.test('one step fixes a broken User webhook', needsNode(VERSION), async (t) => {
  const node = await startNode(t, VERSION, { oldDocker: true });
  stopAtFailure(t, node);
  await node.becomeControlPlane('master');
  await installBrokenKubeSphere(node);
  const originals = await registrations(node);
  const releaseFile = join(tempDir(t), 'ks-admission.yaml');
  writeFileSync(releaseFile, releaseFiles(ROOT)['ks-admission.yaml']);

  await t.test('the default seccomp profile makes Node abort here', async (t) => {
    t.match(await node.kubectl(['get', 'nodes', '--output=wide']), 'docker://20.10.8');
    const metadata = { annotations: { 'seccomp.security.alpha.kubernetes.io/pod': 'runtime/default' } };
    const overrides = JSON.stringify({
      apiVersion: 'v1',
      metadata,
      spec: { tolerations: [{ operator: 'Exists' }] },
    });
    const flags = ['--image=node:24-slim', '--restart=Never', `--overrides=${overrides}`];
    await node.kubectl(['run', 'confined', ...flags, '--', 'node', '-e', '0']);
    t.match(await until('its log', () => node.kubectl(['logs', 'confined'])), 'uv_thread_create');
  });

  await t.test('install --yes', async (t) => {
    t.match(await exits(t, 1, node.ksAdmission('doctor')), 'ks-admission install');
    const start = Date.now();
    await exits(t, 0, node.ksAdmission('install', '--yes'));
    t.ok(Date.now() - start < LIMIT_MS, `it took ${Date.now() - start} ms`);
    t.same(await outcomes(node), WORKING, 'a login works as soon as it returns');
    await untilPods(node, 2);
    await exits(t, 0, node.ksAdmission('doctor'));
  });

  await t.test('uninstall', async (t) => {
    await uninstallsCleanly(t, node, originals);
    t.ok(await untilOutcomes(node, /unknown authority/), 'the API server calls the original again');
  });

  await t.test('kubectl apply -f release/ks-admission.yaml', async (t) => {
    const start = Date.now();
    await node.kubectl(['apply', '-f', releaseFile]);
    await untilWorking(node);
    t.ok(Date.now() - start < LIMIT_MS, `it took ${Date.now() - start} ms`);
    await untilPods(node, 2);
  });

  await t.test('with only kubectl', async (t) => {
    const exec = (...command: string[]) => inPod(node, 'deployment', ...command);
    t.match(await exits(t, 0, exec('id')), /^uid=65532\S* gid=65532\S* groups=65532\S*$/m);
    t.match(await exits(t, 0, exec('ks-admission', 'status')), /taken over/i);
    const doctor = documentedCode('Doctor with your own rights');
    const report = await exits(t, 0, run('bash', ['-ec', doctor], { env: node.env }));
    t.match(
      report,
      /ks-controller-manager\S+ +ok +ca-mismatch/,
      "it reads a Secret that the pod's account cannot",
    );

    const deletion = ['delete', '--wait=false', '-f', releaseFile];
    t.match(await exits(t, 1, node.tryKubectl(deletion)), 'hand-back');
    t.same(await outcomes(node), WORKING, 'the refused deletion did no harm');
    await exits(t, 0, exec('ks-admission', 'hand-back'));
    t.strictSame(await registrations(node), originals, 'hand-back restores the originals');
    await exits(t, 0, node.tryKubectl(deletion));
  });
});
