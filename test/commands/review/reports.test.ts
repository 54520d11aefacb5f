import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT, tempDir } from '../../support/cleanup.js';
import { review } from '../../support/in-process.js';
import { fileOf, object, reviewOf, user } from './manifests.js';

const expecting = (value: string, message?: string) => ({
  annotations: { 'ks-admission/expect': value, 'ks-admission/expect-message': message },
});
const MIXED = [
  user('a', 'a@b'),
  user('b', '100%\n::error::<x>'),
  user('c', 'c@b', { labels: { team: 'a b' } }),
  user('d', 'bad', expecting('denied')),
  object('v1', 'ConfigMap', { name: 'e' }),
];

t.test('-o github', async (t) => {
  const path = fileOf(t, MIXED, 'a,b.yaml');
  const { code, stdout } = await review(path, '-o', 'github');
  const file = path.replace(',', '%2C');
  t.equal(code, 1);
  t.match(stdout.split('\n'), [
    `::error file=${file},line=8,title=User b::admission webhook "users.iam.kubesphere.io" denied the request: invalid email address:100%25\\n::error::<x>`,
    `::warning file=${file},line=17,title=User c::metadata.labels: the cluster refuses the value "a b"`,
    /^1 of 1 expected denial came$/,
    /^2 admitted, 2 denied, 1 skipped/,
  ]);
});

t.test('--junit', async (t) => {
  const junit = join(tempDir(t), 'reports/review.xml');
  t.match(await reviewOf(t, MIXED, '--junit', junit), { code: 1, stdout: '2 admitted' });
  const xml = readFileSync(junit, 'utf8');
  t.match(xml, '<testsuites name="ks-admission review" tests="5" failures="1" errors="0" skipped="1"');
  t.match(xml, /name="User b at line 8"[^>]*><failure message="[^"]*::error::&lt;x&gt;"/);
  await reviewOf(t, MIXED, '--junit', junit, '--strict');
  t.match(readFileSync(junit, 'utf8'), 'failures="2"', 'with --strict a warning fails too');
  t.match(await reviewOf(t, MIXED, '--junit', join(junit, 'x')), {
    code: 2,
    stdout: '2 admitted',
    stderr: 'cannot write',
  });
});

t.test('-o json escapes what a terminal would obey', async (t) => {
  const { stdout } = await reviewOf(t, [user('a', '\u009b2J\u202e')], '-o', 'json');
  t.notMatch(stdout, /[\u009b\u202e]/);
  t.equal(JSON.parse(stdout).results[0].message, 'invalid email address:\u009b2J\u202e');
});

t.test('an annotation can expect a denial', async (t) => {
  const run = (email: string, ...annotation: [string, string?]) =>
    reviewOf(t, [user('a', email, expecting(...annotation))]);
  t.match(await run('bad', 'denied'), { code: 0, stdout: 'denied User a, as expected' });
  t.match(await run('a@b', 'denied'), { code: 1, stdout: 'error: it should be denied' });
  t.match(await run('bad', 'denied', 'invalid email'), { code: 0 });
  t.match(await run('bad', 'denied', 'already exists'), {
    code: 1,
    stdout: 'should contain "already exists"',
  });
  t.match(await run('bad', 'admitted'), { code: 1 });
  t.match(await run('a@b', 'deny'), { code: 2, stderr: /in.yaml:1: .*must be denied or admitted/ });
  const skipped = object('v1', 'ConfigMap', { name: 'a', ...expecting('denied') });
  t.match(await reviewOf(t, [skipped]), { code: 1, stdout: 'should be denied' }, 'a skip is no denial');
  const existing = fileOf(t, [user('a', 'a@b', expecting('denied'))]);
  t.match(
    await reviewOf(t, [user('a', 'a@b')], '--existing', existing),
    { code: 0 },
    'a stored one does not count',
  );
});

t.test('a captured AdmissionReview is replayed as it is', async (t) => {
  const examples = await review(
    '--existing',
    join(ROOT, 'examples/cluster'),
    join(ROOT, 'examples/requests'),
  );
  t.match(examples.stdout, /user-email.json:1: denied User dana\n.*already exists/);
  t.match(examples.stdout, /workspace-quota.json:1: denied Pod demo\/\S+\n.*exceeded quota/);
  t.match(examples.stdout, /kubefed-config-defaults.json:1: admitted KubeFedConfig \S+\n {2}\+ spec/);

  const captured = (request: object) => [
    { apiVersion: 'admission.k8s.io/v1beta1', kind: 'AdmissionReview', request },
  ];
  const pool = object(
    'network.kubesphere.io/v1alpha1',
    'IPPool',
    { name: 'p' },
    { type: 'calico', cidr: '10.0.0.0/8' },
  );
  const deletion = { operation: 'DELETE', oldObject: { ...pool, status: { allocations: 3 } } };
  t.match(await reviewOf(t, captured(deletion)), { code: 1, stdout: 'denied IPPool p (delete)' });
  const update = { operation: 'UPDATE', object: user('a', 'bad'), oldObject: user('a', 'a@b') };
  t.match(await reviewOf(t, captured(update)), { code: 1, stdout: 'denied User a (update)' });
  t.match(await reviewOf(t, captured({ ...update, subResource: 'status' })), {
    code: 0,
    stdout: '1 skipped',
  });
  t.match(await reviewOf(t, captured({ ...update, object: user('a', 'bad', expecting('denied')) })), {
    code: 0,
  });
  t.match(await reviewOf(t, captured({ operation: 7 })), {
    code: 2,
    stderr: /in.yaml:1: request.operation: expected/,
  });
  t.match(await reviewOf(t, captured({})), { code: 2, stderr: 'request.operation is missing' });
});
