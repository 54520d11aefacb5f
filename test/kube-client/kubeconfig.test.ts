import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { loadKubeconfig } from '../../src/kube-client/kubeconfig.js';
import { tempDir } from '../support/cleanup.js';

const dir = tempDir(t);
const save = (name: string, content: string | Buffer) => (
  writeFileSync(join(dir, name), content),
  join(dir, name)
);
const kubeconfig = (name: string, port: number, user = 'token: s3cret') => `apiVersion: v1
kind: Config
current-context: ${name}
contexts: [{ name: ${name}, context: { cluster: c, user: u } }]
clusters: [{ name: c, cluster: { server: 'https://127.0.0.1:${port}' } }]
users:
  - name: u
    user:
      ${user}
`;

async function authorization(config) {
  const options: any = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers.Authorization;
}

t.test('a kubeconfig reads the same however it was saved', async (t) => {
  const text = kubeconfig('a', 1);
  const forms = {
    CRLF: text.replaceAll('\n', '\r\n'),
    BOM: `\ufeff${text}`,
    'UTF-16': Buffer.from(`\ufeff${text}`, 'utf16le'),
    'empty documents': `---\n---\n${text}---\n`,
  };
  for (const [form, content] of Object.entries(forms)) {
    const config = loadKubeconfig({ kubeconfig: save(form, content) });
    t.same(
      [config.getCurrentCluster()?.server, await authorization(config)],
      ['https://127.0.0.1:1', 'Bearer s3cret'],
      form,
    );
  }
});

t.test('a tokenFile is found beside the kubeconfig, and read afresh', async (t) => {
  const config = loadKubeconfig({ kubeconfig: save('by-file', kubeconfig('a', 1, 'tokenFile: token')) });
  for (const token of ['first', 'second']) {
    save('token', `${token}\n`);
    t.equal(await authorization(config), `Bearer ${token}`);
  }
});

t.test('in KUBECONFIG the first file wins, and a missing one is passed over', async (t) => {
  t.intercept(process, 'env', {
    value: {
      KUBECONFIG: [join(dir, 'absent'), save('a', kubeconfig('a', 1)), save('b', kubeconfig('b', 2))].join(
        delimiter,
      ),
    },
  });
  t.equal(loadKubeconfig({}).getCurrentContext(), 'a');
  t.equal(loadKubeconfig({ context: 'b' }).getCurrentCluster()?.server, 'https://127.0.0.1:1');
});

t.test('an unusable one is named with the cause, and its content is not shown', async (t) => {
  const failures: [object, RegExp][] = [
    [{ kubeconfig: join(dir, 'absent') }, /absent: ENOENT/],
    [{ kubeconfig: save('empty', '') }, /it holds no configuration/],
    [
      { kubeconfig: save('broken', kubeconfig('a', 1, 'token: "s3cret')) },
      /^(?!.*s3cret).*line \d+ is not valid YAML/s,
    ],
    [{ kubeconfig: save('fine', kubeconfig('a', 1)), context: 'z' }, /it has no context "z"/],
    [{ kubeconfig: join(dir, 'fine'), master: '127.0.0.1:1' }, /is not an http or https URL/],
  ];
  for (const [choice, message] of failures)
    t.throws(() => loadKubeconfig(choice), { name: 'CannotRunError', message });
});
