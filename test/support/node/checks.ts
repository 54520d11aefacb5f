// The steps and checks that the tests on a real node share.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import { POD } from '../../../src/k8s/resource.js';
import { CONFIGURATION_RESOURCE } from '../../../src/k8s/webhook-configuration.js';
import { ROOT, tempDir, type Scope } from '../cleanup.js';
import { run } from '../process.js';
import { assertFlawless } from '../steady-writes.js';
import { sleep, until } from '../wait.js';
import { outcomes, registrations, underWrites, WORKING } from './kubesphere.js';
import type { RealNode } from './node.js';

export const NEXT_VERSION = '99.0.0';
export const QUICKLY = ['--', '--settle=2', '--shutdown-delay=3'];
const PATIENCE_MS = 240_000;

/** Asserts a command's exit code, and gives all that it printed. */
export async function exits(t: any, code: number, command: ReturnType<typeof run>) {
  const result = await command;
  const output = result.stdout + result.stderr;
  t.comment(output);
  t.equal(result.code, code, `the command exits with ${code}`, { output });
  return output;
}

export const ourPods = ({ client }: RealNode) =>
  client.list<any>(POD, { namespace: 'ks-admission', labelSelector: 'app.kubernetes.io/name=ks-admission' });

/** Waits until exactly `count` pods exist, all ready. `rollout status` returns while old pods still serve. */
export const untilPods = (node: RealNode, count: number, accepts: (pod: any) => boolean = () => true) =>
  until(
    `${count} ready pods`,
    async () => {
      const [pods] = await Promise.all([ourPods(node), sleep(300)]);
      const isGood = (pod: any) =>
        !pod.metadata.deletionTimestamp && pod.status.containerStatuses?.[0].ready && accepts(pod);
      if (pods.length === count && pods.every(isGood)) return pods;
      throw new Error(
        JSON.stringify(pods.map(({ metadata, status }) => [metadata.name, status.containerStatuses])),
      );
    },
    PATIENCE_MS,
  );

/** The one address that all our webhooks call: a Service's name, or a URL's origin. */
export async function calledAddress({ client }: RealNode) {
  const { webhooks } = (await client.get<any>(CONFIGURATION_RESOURCE.validating, 'ks-admission'))!;
  const addresses = webhooks.map(
    ({ clientConfig: { service, url } }) => service?.name ?? new URL(url).origin,
  );
  return [...new Set(addresses)].join(' and ');
}

export const untilCalled = (node: RealNode, address: string) =>
  until(`the webhooks to call ${address}`, async () => (await calledAddress(node)) === address, PATIENCE_MS);

export async function failsNoWrite(t: any, node: RealNode, action: () => Promise<unknown>) {
  assertFlawless(t, await underWrites(node, action));
  t.same(await outcomes(node), WORKING);
}

/** Runs a command in one of our pods, as a person with only kubectl does. */
export const inPod = (node: RealNode, workload: 'deployment' | 'daemonset', ...command: string[]) =>
  node.tryKubectl(['--namespace=ks-admission', 'exec', `${workload}/ks-admission`, '--', ...command]);

/** A copy of the built package under another version. Gives a function that runs it. */
export function nextRelease(scope: Scope, node: RealNode) {
  const root = tempDir(scope);
  for (const name of ['dist', 'package.json', 'LICENSE'])
    cpSync(join(ROOT, name), join(root, name), { recursive: true });
  const bundle = readdirSync(join(root, 'dist')).filter((name) => name.endsWith('.js'));
  for (const file of [join(root, 'package.json'), ...bundle.map((name) => join(root, 'dist', name))]) {
    writeFileSync(file, readFileSync(file, 'utf8').replaceAll(`"${manifest.version}"`, `"${NEXT_VERSION}"`));
  }
  return (...args: string[]) =>
    run(process.execPath, [join(root, 'dist', 'ks-admission.js'), ...args], { env: node.env });
}

/** The names of all objects that mention us, of every type that the cluster has. Events expire by themselves. */
async function leftovers(node: RealNode) {
  const types = (await node.kubectl(['api-resources', '--verbs=list', '--output=name'])).trim().split('\n');
  const lasting = types.filter((type) => !/^(events|componentstatuses|users)\b/.test(type));
  const columns = 'custom-columns=KIND:.kind,NAMESPACE:.metadata.namespace,NAME:.metadata.name';
  const lines = await node.kubectl(['get', lasting.join(), '--all-namespaces', `--output=${columns}`]);
  return lines.split('\n').filter((line) => line.includes('ks-admission'));
}

export async function uninstallsCleanly(t: any, node: RealNode, before: unknown) {
  await exits(t, 0, node.ksAdmission('uninstall', '--yes'));
  t.same(await leftovers(node), [], 'nothing of ours is left');
  t.strictSame(await registrations(node), before, 'the originals are as they were');
}

/** After a failed subtest, prints what a person would look at. Later ones build on it, so they fail at once. */
export function stopAtFailure(t: any, node: RealNode) {
  t.beforeEach(() => {
    if (!t.passing()) throw new Error('an earlier step has failed');
  });
  let explained = false;
  t.afterEach(async (child: any) => {
    if (child.passing() || explained) return;
    explained = true;
    for (const command of [
      'get pods -o wide',
      'get events',
      'logs -l app.kubernetes.io/name --prefix --tail=40',
    ]) {
      const { stdout, stderr } = await node.tryKubectl(['--namespace=ks-admission', ...command.split(' ')]);
      t.comment(stdout + stderr);
    }
  });
}
