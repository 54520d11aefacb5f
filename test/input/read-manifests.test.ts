import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { MAX_FILE_BYTES } from '../../src/input/input-files.js';
import { plainKubeObjects } from '../../src/input/manifests/kube-object.js';
import { parseManifests } from '../../src/input/manifests/parse-manifests.js';
import { readManifests } from '../../src/input/manifests/read-manifests.js';
import { writeYaml } from '../../src/input/manifests/write-yaml.js';
import { ROOT, tempDir } from '../support/cleanup.js';
import { run } from '../support/process.js';
import { kubernetes, locate, needs } from '../support/tools.js';

const DIALECT = join(ROOT, 'test/fixtures/review/kubectl-dialect.yaml');
const HEAD = 'apiVersion: v1\nkind: Sample\nmetadata: {name: a}\n';
const sample = (name: string) => ({ apiVersion: 'v1', kind: 'Sample', metadata: { name } });
const placesOf = (text: string) =>
  parseManifests(text, 'f').map(({ object, line }) => `${object.metadata.name}:${line}`);

t.test('reads what kubectl reads', needs(kubernetes()), async (t) => {
  const { kubectl } = locate(kubernetes())!;
  const dir = tempDir(t);
  const kubectlReads = async (content: string | Buffer) => {
    // A patch that changes nothing makes kubectl print the objects, with no cluster.
    const args = ['patch', '--local', '-f', '-', '--type=merge', '-p', '{}', '-o', 'jsonpath={@}{"\\n"}'];
    const { code, stdout, stderr } = await run(kubectl, args, { input: content });
    if (code !== 0) return stderr;
    return stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
  };
  const weRead = async (content: string | Buffer) => {
    writeFileSync(join(dir, 'input'), content);
    return (await readManifests([join(dir, 'input')])).map(({ object }) => object);
  };
  const yaml = readFileSync(DIALECT, 'utf8');
  const objects = await weRead(yaml);
  const inputs = {
    YAML: yaml,
    'CRLF and a BOM': `\ufeff${yaml.replaceAll('\n', '\r\n')}`,
    'UTF-16 from PowerShell': Buffer.from(`\ufeff${yaml.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'JSON objects in a row': objects.map((object) => JSON.stringify(object, null, '\t')).join('\n'),
    'our own YAML': objects.map(writeYaml).join('---\n'),
  };
  t.equal(objects.length, 6);
  for (const [name, content] of Object.entries(inputs)) {
    t.strictSame(await weRead(content), await kubectlReads(content), name);
  }
  for (const body of [
    'a: .inf',
    'a: *b',
    '~: a',
    'a: {<<: 1}',
    'a: !!int x',
    'a: &a [*a]',
    'a: b: c',
    '\ta: 1',
  ]) {
    t.type(await kubectlReads(HEAD + body), 'string', `kubectl refuses ${body}`);
    await t.rejects(weRead(HEAD + body), /input:[34]: /, 'and so do we');
  }
  const noBom = Buffer.from(HEAD, 'utf16le');
  t.type(await kubectlReads(noBom), 'string', 'kubectl refuses UTF-16 with no BOM');
  await t.rejects(weRead(noBom), /input:1: .*UTF-16, save it with a BOM/, 'and so do we');
});

t.test('each object has the line where it starts', async (t) => {
  t.strictSame(placesOf(readFileSync(DIALECT, 'utf8')), [
    'scalars:4',
    'merges:30',
    'indents:47',
    'item:65',
    'merged-item:66',
    'kind-from-list:72',
  ]);
  const list = { apiVersion: 'v1', other: [{}], items: [sample('a}"'), sample('b')], kind: 'List' };
  t.strictSame(placesOf(`\n${JSON.stringify(list, null, 2)}\n${JSON.stringify(sample('c'))}`), [
    'a}":8',
    'b:15',
    'c:25',
  ]);
  t.strictSame(placesOf(`${JSON.stringify(sample('j'))}\n---\n${HEAD}`), ['j:1', 'a:3']);
  t.strictSame(placesOf('# nothing\n---\n---\nkind: List\nitems: []\n'), []);
});

t.test('a fault has its line and its cause', async (t) => {
  const bomb = Array.from({ length: 30 }, (_, n) => `l${n + 1}: &l${n + 1} [*l${n}, *l${n}, *l${n}]`).join(
    '\n',
  );
  const faults: [string, RegExp][] = [
    [`${HEAD}---\na: "open\nb: 1\nc: 2\n`, /^f:5: not valid YAML or JSON: .* within a double quoted scalar/],
    [`${HEAD}---\na: "open\nb: "next"\n`, /^f:5: not valid YAML or JSON/],
    [`${HEAD}a: [1,\nb: 1\nc: 2\n`, /^f:[456]: not valid YAML or JSON/],
    [`${HEAD}a: &a {b: *a}`, /^f:4: an anchor contains its own alias/],
    ['{\n"kind": "A",\n"b" 1\n}', /^f:3: not valid YAML or JSON/],
    [`${HEAD}---\nplain text`, /^f:5: expected a Kubernetes object, got a string/],
    [`${HEAD}---\napiVersion: v1`, /^f:5: the object has no kind/],
    [HEAD.replace('kind: ', 'kind:\u00a0'), /^f:2: .*non-breaking space/],
    [`\`\`\`yaml\n${HEAD}`, /^f:1: .*Markdown fence/],
    [HEAD.replace('apiVersion: ', 'apiVersion:\u00a0'), /^f:1: .*non-breaking space/],
    ['// exported\n{\n"kind": "A"\n}', /^f:1: .*Only # starts a comment/],
    ['kind: Pod', /^f:1: the Pod has no apiVersion/],
    ['kind: List\nitems:\n- {apiVersion: v1, kind: Pod}', /^f:3: the Pod has no metadata.name/],
    [
      HEAD.replace('a}', 'a, labels: {b: yes}}'),
      /^f:1: object.metadata.labels.b: expected a string, got a boolean/,
    ],
    [`${HEAD}a: {{ .Values.a }}`, /^f:4: .*render it first/],
    [`a: &a 1\n---\nb: *a`, /^f:3: .*unidentified alias "a"/],
    [`${HEAD}l0: &l0 x\n${bomb}`, /^f:16: aliases expand to more than 1,000,000 values/],
    [`${HEAD}a: &a ${'x'.repeat(1e6)}\nb: [${'*a,'.repeat(1000)}]`, /^f:5: aliases expand/],
    [`${HEAD}a: ${'['.repeat(1e5)}`, /^f:4: values are nested more than 200/],
    [`${HEAD}a:\n${'- '.repeat(1e5)}`, /^f:5: values are nested more than 200/],
    [`${'{"a":'.repeat(1e5)}1${'}'.repeat(1e5)}`, /^f:1: values are nested more than 200/],
  ];
  for (const [text, message] of faults) {
    t.throws(() => parseManifests(text, 'f'), { name: 'CannotRunError', message }, message.source);
  }
});

t.test('a List that is passed to the library gives its items', async (t) => {
  const typed = { apiVersion: 'v1', kind: 'SampleList', items: [{ metadata: { name: 'b' } }] };
  t.strictSame(plainKubeObjects({ kind: 'List', items: [sample('a'), typed] }, 'x'), [
    sample('a'),
    sample('b'),
  ]);
  t.strictSame(plainKubeObjects(sample('a'), 'x'), [sample('a')]);
  t.throws(() => plainKubeObjects({ items: [1] }, 'x'), { name: 'TypeError', message: /^x: expected a Kub/ });
});

t.test('files and folders', async (t) => {
  const dir = tempDir(t);
  mkdirSync(join(dir, 'c'));
  mkdirSync(join(dir, 'empty'));
  for (const name of ['b.yml', 'a.json', 'c/d.yaml', 'e.yaml', 'notes.txt']) {
    writeFileSync(join(dir, name), JSON.stringify(sample(name)));
  }
  const namesIn = async (paths: string[], recursive = false) =>
    (await readManifests(paths, { recursive })).map(({ object }) => object.metadata.name);
  t.strictSame(await namesIn([dir]), ['a.json', 'b.yml', 'e.yaml']);
  t.strictSame(await namesIn([dir], true), ['a.json', 'b.yml', 'c/d.yaml', 'e.yaml']);
  t.strictSame(await namesIn([join(dir, 'notes.txt')]), ['notes.txt'], 'a named file may have any extension');
  await t.rejects(namesIn([join(dir, 'gone')]), /cannot read .*gone: no such file or folder/);
  await t.rejects(namesIn([join(dir, 'empty')]), /there is no .yaml or .yml or .json file directly in/);
  truncateSync(join(dir, 'e.yaml'), MAX_FILE_BYTES + 1);
  await t.rejects(namesIn([dir]), /e.yaml: it is over 32 MiB/);
});
