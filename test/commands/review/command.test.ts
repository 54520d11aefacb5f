import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseManifests } from '../../../src/input/manifests/parse-manifests.js';
import { ROOT, tempDir } from '../../support/cleanup.js';
import { cli } from '../../support/process.js';

const user = (name: string, email: string) =>
  `apiVersion: iam.kubesphere.io/v1alpha2\nkind: User\nmetadata: {name: ${name}}\nspec: {email: "${email}"}\n`;
const CONFIG =
  'apiVersion: core.kubefed.io/v1beta1\nkind: KubeFedConfig\nmetadata: {name: k}\nspec: {scope: Cluster}\n';
const JOB = 'apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: j-}\nspec: {a: "on"}\n';
const review = (documents: string[], ...args: string[]) =>
  cli(['review', '-f', '-', ...args], { input: documents.join('---\n') });

t.setTimeout(300_000);

t.test('the text report', async (t) => {
  t.strictSame(await review([user('a', 'a@b'), JOB, user('b', 'a@b'), user('c', '\\e[2J\\n')]), {
    code: 1,
    stderr: '',
    stdout: [
      '<stdin>:1: admitted User a',
      '<stdin>:11: denied User b',
      '  admission webhook "users.iam.kubesphere.io" denied the request: user email: a@b already exists',
      '<stdin>:16: denied User c',
      '  admission webhook "users.iam.kubesphere.io" denied the request: invalid email address:\\u001b[2J\\n',
      '1 admitted, 2 denied, 1 skipped (no webhook is called for: Job)\n',
    ].join('\n'),
  });
  const pod = 'apiVersion: v1\nkind: Pod\nmetadata: {name: p}\n';
  t.match(
    (await review([pod, pod])).stdout,
    '1 admitted, 0 denied, 1 skipped (no webhook is called for: Pod updates)',
  );
  const { code, stdout } = await review([CONFIG], '-n', 'fed');
  t.equal(code, 0);
  t.match(stdout, '<stdin>:1: admitted KubeFedConfig fed/k\n  + spec.');
  t.match(stdout, '\n  + spec.leaderElect.leaseDuration: "15s"\n');
});

t.test('-o yaml prints what would be stored, and the denials beside it', async (t) => {
  const { code, stdout, stderr } = await review([CONFIG, user('a', 'bad'), JOB], '-o', 'yaml');
  t.equal(code, 1);
  t.has(
    parseManifests(stdout, 'out').map(({ object }) => object),
    [{ spec: { scope: 'Cluster', leaderElect: { leaseDuration: '15s' } } }, { spec: { a: 'on' } }],
  );
  t.match(stdout, 'metadata:\n  generateName: j-\nspec:', 'no name is made up');
  t.match(stderr, /^<stdin>:6: denied User a\n/);
});

t.test('-o json prints the verdicts', async (t) => {
  const { stdout } = await review([user('a', 'bad'), CONFIG], '-o', 'json', '--webhooks', 'users');
  const { summary, results } = JSON.parse(stdout);
  t.strictSame(summary, { admitted: 0, denied: 1, skipped: 1 });
  t.strictSame(results[0], {
    file: '<stdin>',
    line: 1,
    apiVersion: 'iam.kubesphere.io/v1alpha2',
    kind: 'User',
    name: 'a',
    operation: 'CREATE',
    verdict: 'denied',
    allowed: false,
    webhook: 'users.iam.kubesphere.io',
    code: 400,
    message: 'invalid email address:bad',
    warnings: [],
    patch: [],
  });
});

t.test('an update is merged, unless --replace', async (t) => {
  const existing = join(tempDir(t), 'existing.yaml');
  writeFileSync(existing, (await review([CONFIG], '-o', 'yaml')).stdout);
  t.match(await review([CONFIG], '--existing', existing), {
    code: 0,
    stdout: 'admitted KubeFedConfig default/k (update)',
  });
  t.match(await review([CONFIG], '--existing', existing, '--replace'), { code: 1, stdout: 'Required value' });
});

t.test('it warns where the files leave a verdict open', async (t) => {
  const pod =
    'apiVersion: v1\nkind: Pod\nmetadata: {name: p, namespace: other}\nspec: {containers: [{name: c}]}\n';
  const { code, stdout } = await review(
    [pod],
    '-f',
    join(ROOT, 'test/fixtures/review/existing.yaml'),
    '-f',
    '-',
  );
  t.match({ code, stdout }, { code: 2, stdout: /^$/ }, 'standard input is read only once');
  const both = await cli(['review', '-f', join(ROOT, 'test/fixtures/review/existing.yaml'), '-f', '-'], {
    input: pod,
  });
  t.match(both.stdout, 'skipped ResourceQuota w\n  warning: a new quota limits nothing');
  t.match(both.stdout, 'admitted Pod other/p\n  warning: namespace other is in none of the files');
});

t.test('input that cannot be read is exit 2, with no verdicts', async (t) => {
  t.match(await review([user('a', 'bad'), 'a: b: c']), {
    code: 2,
    stdout: /^$/,
    stderr: /^error: <stdin>:6: not valid/,
  });
  t.match(await review(['# empty\n']), { code: 2, stderr: 'no objects to review in standard input' });
});

t.test('a failed kubectl before --existing - is not taken for an empty cluster', async (t) => {
  const args = ['review', '--existing', '-', '-f', join(ROOT, 'examples/cluster/users.yaml')];
  t.match(await cli(args, { input: '' }), { code: 2, stdout: /^$/, stderr: 'before the pipe fail?' });
  t.match(await cli(args, { input: '{"apiVersion":"v1","kind":"List","items":[]}' }), { code: 0 });
});

t.test('it warns of a version or a letter case that keeps an object from its webhook', async (t) => {
  const slips = [
    ['v1alpha2', 'v1alpha1'],
    ['User', 'user'],
    ['iam.kubesphere.io', 'example.com'],
  ];
  const { stdout } = await review(slips.map(([right, slip]) => user('a', 'bad').replace(right, slip)));
  t.strictSame(stdout.match(/warning: .*/g), [
    'warning: the webhook judges iam.kubesphere.io/v1alpha2 User, not iam.kubesphere.io/v1alpha1 User',
    'warning: the webhook judges iam.kubesphere.io/v1alpha2 User, not iam.kubesphere.io/v1alpha2 user',
  ]);
});

t.test('input that needs another step first names that step', async (t) => {
  const dir = tempDir(t);
  mkdirSync(join(dir, 'users'));
  t.match(await cli(['review', '-f', dir]), { code: 2, stderr: 'Add -R' });
  t.match(await cli(['review', '-f', 'https://127.0.0.1/a.yaml']), { code: 2, stderr: 'Download it first' });
  t.match(await review(['apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n']), {
    code: 2,
    stderr: 'kubectl kustomize',
  });
});
