import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import * as library from '../src/index.js';
import { ROOT, tempDir } from './support/cleanup.js';
import { postReview } from './support/network.js';
import { mustRun, run } from './support/process.js';

const { reviewObject, startDevServer } = library;
const user = (name: string, email: string) => ({
  apiVersion: 'iam.kubesphere.io/v1alpha2',
  kind: 'User',
  metadata: { name },
  spec: { email },
});
const existing = [user('kim', 'kim@example.com')];

t.test('reviewObject', async (t) => {
  t.strictSame(Object.keys(library).sort(), ['reviewObject', 'startDevServer']);
  const dana = user('dana', 'kim@example.com');
  t.strictSame(await reviewObject(dana), { allowed: true, verdict: 'admitted', warnings: [], object: dana });
  t.has(await reviewObject(dana, { existing }), {
    allowed: false,
    code: 409,
    message: 'user email: kim@example.com already exists',
  });
  t.has(await reviewObject(user('dana', 'KIM@example.com'), { existing, emailMatch: 'mailbox' }), {
    code: 409,
  });
  t.has(await reviewObject({ ...dana, kind: 'Group' }), { allowed: true, verdict: 'skipped' });

  const config = {
    apiVersion: 'core.kubefed.io/v1beta1',
    kind: 'KubeFedConfig',
    metadata: { name: 'kubefed' },
  };
  const spec = { scope: 'Cluster' };
  const { object } = await reviewObject({ ...config, spec }, { kubefedVersion: 'v0.10.0' });
  t.has(object, { spec: { controllerDuration: { cacheSyncTimeout: '5m0s' } } });
  t.strictSame(spec, { scope: 'Cluster' }, "the caller's object is unchanged");

  await t.rejects(reviewObject({}), new TypeError('object: the object has no kind'));
  await t.rejects(
    reviewObject(dana, { existing: [dana, []] }),
    /existing\[1\]: expected a Kubernetes object/,
  );
  await t.rejects(reviewObject(dana, { kubefedVersion: '1.0' }), /kubefedVersion: expected/);
});

t.test('startDevServer', async (t) => {
  const [first, second] = await Promise.all([startDevServer({ existing }), startDevServer()]);
  const request = { uid: 'u', operation: 'CREATE', name: 'dana', object: user('dana', 'kim@example.com') };
  const ask = ({ url, ca }) =>
    postReview(`${url}/validate-email-iam-kubesphere-io-v1alpha2`, request, { ca });
  t.has(await ask(first), { allowed: false, status: { code: 409 } });
  t.has(await ask(second), { allowed: true });
  await Promise.all([first.close(), second.close()]);
  await t.rejects(ask(first), { code: 'ECONNREFUSED' });
});

t.test('an installed package needs nothing beside it but @types/node', { timeout: 300_000 }, async (t) => {
  const dir = tempDir(t);
  const installed = join(dir, 'node_modules', 'ks-admission');
  for (const name of ['package.json', 'dist', 'conformance']) {
    cpSync(join(ROOT, name), join(installed, name), { recursive: true });
  }
  mkdirSync(join(dir, 'node_modules', '@types'));
  symlinkSync(join(ROOT, 'node_modules/@types/node'), join(dir, 'node_modules/@types/node'));
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const declare = [
    '-p',
    ROOT,
    '--emitDeclarationOnly',
    '--noCheck',
    '--outDir',
    join(installed, 'dist/types'),
  ];
  await mustRun(process.execPath, [tsc, ...declare]);

  writeFileSync(
    join(dir, 'consumer.mts'),
    `import { execFile } from 'node:child_process';
    import { promisify } from 'node:util';
    import { reviewObject, startDevServer, type DevServer, type ReviewResult } from 'ks-admission';
    const result: ReviewResult = await reviewObject(${JSON.stringify(user('a', 'bad'))});
    // @ts-expect-error The types are not \`any\`.
    result.nothing;
    const server: DevServer = await startDevServer();
    const args = ['conformance', '--url', server.url, '--insecure-skip-tls-verify', '--webhooks=ippools'];
    const { stdout } = await promisify(execFile)(process.execPath, ['node_modules/ks-admission/dist/ks-admission.js', ...args]);
    await server.close();
    console.log(result.message, stdout);`,
  );
  const options = ['--strict', '--module', 'nodenext', '--types', 'node', 'consumer.mts'];
  t.has(await run(process.execPath, [tsc, ...options], { cwd: dir }), { code: 0, stdout: '' });
  const output = await mustRun(process.execPath, ['consumer.mjs'], { cwd: dir });
  t.match(output, /^invalid email address:bad /);
  t.match(output, /ip-pool +14 passed, 0 failed/, 'conformance finds its cases');

  const examples = [...readFileSync(join(ROOT, 'docs/library.md'), 'utf8').matchAll(/```js\n([^]*?)```/g)];
  t.equal(examples.length, 2);
  for (const [, example] of examples) {
    writeFileSync(join(dir, 'example.mjs'), example!);
    t.has(
      await run(process.execPath, ['example.mjs'], { cwd: dir }),
      { code: 0 },
      'an example in the docs runs',
    );
  }
});

t.test('a slip in the options is refused by name', async (t) => {
  const dana = user('dana', 'kim@example.com');
  const slips: [any, RegExp][] = [
    [{ exisiting: existing }, /^options: "exisiting" is none of existing, /],
    [existing, /^options: expected an object/],
    [null, /^options: expected an object/],
    [{ existing: dana }, /^existing: expected an array/],
  ];
  for (const [options, message] of slips) {
    await t.rejects(reviewObject(dana, options), { name: 'TypeError', message });
    await t.rejects(startDevServer(options), { name: 'TypeError', message });
  }
  await t.rejects(startDevServer({ port: 70_000 }), { name: 'TypeError', message: /^port: / });

  const server = await startDevServer();
  t.teardown(() => server.close());
  await t.rejects(startDevServer({ port: server.port }), { code: 'EADDRINUSE' });
});
