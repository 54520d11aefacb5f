import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { writeDeclarations } from '../../scripts/declarations.js';
import { ROOT, tempDir } from '../support/cleanup.js';
import { mustRun, run } from '../support/process.js';

const user = (name: string, email: string) => ({
  apiVersion: 'iam.kubesphere.io/v1alpha2',
  kind: 'User',
  metadata: { name },
  spec: { email },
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
  writeDeclarations(join(installed, 'dist'));
  t.notOk(
    JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8')).dependencies,
    'it has no dependencies',
  );

  writeFileSync(
    join(dir, 'consumer.mts'),
    `import { execFile } from 'node:child_process';
    import { promisify } from 'node:util';
    import { reviewObject, startDevServer, type DevServer, type ReviewResult } from 'ks-admission';
    const result: ReviewResult = await reviewObject(${JSON.stringify(user('a', 'bad'))});
    // @ts-expect-error The types are not \`any\`.
    result.nothing;
    if (result.verdict === 'denied') result.message.length + result.code.valueOf();
    const server: DevServer = await startDevServer();
    const args = ['conformance', '--url', server.url, '--insecure-skip-tls-verify', '--webhooks=ippools'];
    const { stdout } = await promisify(execFile)(process.execPath, ['node_modules/ks-admission/dist/ks-admission.js', ...args]);
    await server.close();
    console.log(result.message, stdout);`,
  );
  const options = ['--strict', '--module', 'nodenext', '--skipLibCheck', '--types', 'node', 'consumer.mts'];
  t.has(await run(process.execPath, [tsc, ...options], { cwd: dir }), { code: 0, stdout: '' });
  const output = await mustRun(process.execPath, ['consumer.mjs'], { cwd: dir });
  t.match(output, /^invalid email address:bad /);
  t.match(output, /ip-pool +14 passed, 0 failed/, 'conformance finds its cases');

  writeFileSync(
    join(dir, 'older.ts'),
    `import { reviewObject } from 'ks-admission';
    reviewObject(${JSON.stringify(user('a', 'a@example.com'))}).then(({ verdict }) => console.log(verdict));`,
  );
  for (const module of [
    ['commonjs', '--moduleResolution', 'node10', '--ignoreDeprecations', '6.0'],
    ['node16'],
  ]) {
    const compile = [tsc, '--strict', '--module', ...module, 'older.ts'];
    t.has(
      await run(process.execPath, compile, { cwd: dir }),
      { code: 0, stdout: '' },
      `module: ${module[0]}`,
    );
    t.equal(await mustRun(process.execPath, ['older.js'], { cwd: dir }), 'admitted\n');
  }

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
