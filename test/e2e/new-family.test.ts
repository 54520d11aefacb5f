// Follows "Adding a family" in CONTRIBUTING.md, in a copy of the repository.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { requestFor } from '../../src/admission/request.js';
import { clusterScoped } from '../../src/k8s/resource.js';
import { makeCertificates } from '../support/certificates.js';
import { ROOT, tempDir } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { freePort, postReview } from '../support/network.js';
import { mustRun, run, start } from '../support/process.js';
import { kubernetes, needs } from '../support/tools.js';
import { until } from '../support/wait.js';
import { CONFIGURATION_RESOURCE } from '../../src/k8s/webhook-configuration.js';

const FAMILY = `
import { ADMIT, deny } from '../../admission/verdict.js';
import { clusterScoped } from '../../k8s/resource.js';
import { FAIL_AFTER_30S, SAMPLE_NAME, type Family } from '../family.js';

const WIDGET = clusterScoped('example.com/v1', 'Widget', 'widgets');

export const widgets: Family = {
  name: 'widgets',
  webhooks: [
    {
      id: 'widget',
      type: 'validating',
      path: '/validate-widget',
      legacyPaths: [],
      resource: WIDGET,
      subresources: [],
      operations: ['CREATE'],
      shipped: { ...FAIL_AFTER_30S, configuration: 'widgets.example.com', entry: 'widgets.example.com' },
      registeredWithoutOriginal: false,
      sideEffects: 'None',
      review: ({ name }) => (name === 'bad' ? deny(403, 'no bad widgets') : ADMIT),
    },
  ],
  resources: [WIDGET],
  shapes: () => ({ Widget: { spec: { colour: 'string' } } }),
  access: [],
  samples: [{ type: WIDGET, name: SAMPLE_NAME, spec: {} }],
};
`;
const WIDGET = clusterScoped('example.com/v1', 'Widget', 'widgets');
const BAD = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'bad' } };

t.test('a family takes one folder and one line', needs(kubernetes()), async (t) => {
  const cwd = tempDir(t);
  for (const name of [
    'src',
    'scripts',
    'manifests',
    'docs',
    'package.json',
    'tsconfig.json',
    '.prettierrc.json',
  ]) {
    cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  mkdirSync(join(cwd, 'src/webhooks/widgets'));
  writeFileSync(join(cwd, 'src/webhooks/widgets/index.ts'), FAMILY);
  const list = read('src/webhooks/index.ts').replace(/(?<=const FAMILIES.* = \[)/, 'widgets, ');
  writeFileSync(join(cwd, 'src/webhooks/index.ts'), `import { widgets } from './widgets/index.js';\n${list}`);
  await mustRun(process.execPath, ['scripts/build.js'], { cwd });
  await mustRun(process.execPath, ['scripts/run-ts.js', 'scripts/generate.ts'], { cwd });
  const program = (...args) => [process.execPath, ['dist/ks-admission.js', ...args], { cwd }] as const;

  t.match(read('docs/reference.md'), '/validate-widget', 'the reference');
  t.match(
    read('manifests/base/rbac.yaml') + read('manifests/base/rbac-webhooks.yaml'),
    'widgets.example.com',
    'RBAC',
  );

  writeFileSync(join(cwd, 'bad.json'), JSON.stringify(BAD));
  t.match(await run(...program('review', '-f', 'bad.json')), { code: 1, stdout: /no bad widgets/ }, 'review');
  const typo = { ...BAD, metadata: { name: 'typo' }, spec: { color: 'red' } };
  writeFileSync(join(cwd, 'typo.json'), JSON.stringify(typo));
  const { stdout } = await run(...program('review', '-f', 'typo.json'));
  t.match(stdout, /unknown field spec\.color.* Did you mean colour\?/, "review knows the family's fields");

  const { ca, keyPair } = await makeCertificates();
  for (const [name, text] of Object.entries({
    'ca.crt': ca.cert,
    'tls.crt': keyPair.cert,
    'tls.key': keyPair.key,
  })) {
    writeFileSync(join(cwd, name), text);
  }
  for (const command of [
    ['dev'],
    ['serve', '--cert-dir=.', '--webhooks=widgets', '--bind-address=127.0.0.1'],
  ]) {
    const port = await freePort();
    const server = start(t, ...program(...command, `--secure-port=${port}`));
    await until(command[0], () => /listening/i.test(server.stdout));
    const trust = { ca: command[0] === 'dev' ? read('certs/ca.crt') : ca.cert };
    const review = requestFor(WIDGET, { operation: 'CREATE', object: BAD });
    const response = await postReview(`https://127.0.0.1:${port}/validate-widget`, review, trust);
    t.match(response, { status: { message: 'no bad widgets' } }, `${command[0]}, with no cluster`);
    await server.stop();
  }

  const cluster = await startCluster(t, { crds: [WIDGET] });
  const original = {
    name: 'widgets.example.com',
    clientConfig: {
      service: { name: 'ks-controller-manager', namespace: 'kubesphere-system', path: '/validate-widget' },
    },
    rules: [
      { operations: ['CREATE'], apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['widgets'] },
    ],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  await cluster.client.create<any>(CONFIGURATION_RESOURCE.validating, {
    metadata: { name: original.name },
    webhooks: [original],
  });
  const refusal = () =>
    cluster.client.create(WIDGET, BAD, { query: { dryRun: 'All' } }).then(() => '', String);
  await until('the broken original to be called', refusal);
  const doctor = await run(...program('doctor', `--kubeconfig=${cluster.kubeconfig}`, '-o', 'json'));
  t.equal(doctor.code, 1);
  t.match(
    JSON.parse(doctor.stdout).findings,
    [{ webhook: original.name, cause: 'leftover', certainty: 'confirmed' }],
    'doctor',
  );
  t.has(JSON.parse(doctor.stdout).entries, [{ call: 'failed' }], "it made a dry run of the family's sample");

  const address = await freePort();
  const flags = [
    `--secure-port=${address}`,
    `--url=https://127.0.0.1:${address}`,
    '--bind-address=127.0.0.1',
    '--settle=0.5',
  ];
  start(t, ...program('serve', `--kubeconfig=${cluster.kubeconfig}`, '--webhooks=widgets', ...flags));
  await until('the takeover', async () => /no bad widgets/.test(await refusal()));
  const good = await until('the mute', () => cluster.client.create(WIDGET, { metadata: { name: 'good' } }));
  t.ok(good.metadata.uid, 'serve took the webhook over');
});
