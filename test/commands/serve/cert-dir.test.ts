import { X509Certificate } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { issueCertificate } from '../../../src/pki/issue.js';
import { listening, mountSecret, ON_LOOPBACK } from '../../support/cert-dir.js';
import { makeCertificates } from '../../support/certificates.js';
import { ROOT, tempDir } from '../../support/cleanup.js';
import { postReview, request } from '../../support/network.js';
import { cli, mustRun, PROGRAM, run, start, startCli } from '../../support/process.js';
import { servedCertificate } from '../../support/raw-http.js';
import { until } from '../../support/wait.js';

const HYPERFED = join(ROOT, 'dist', 'hyperfed-webhook.js');
const [first, second] = [await makeCertificates(), await makeCertificates()];
const serve = (dir: string, ...args: string[]) => ['serve', `--cert-dir=${dir}`, ...ON_LOOPBACK, ...args];
const kubeFedConfig = {
  operation: 'CREATE',
  resource: { group: 'core.kubefed.io', version: 'v1beta1', resource: 'kubefedconfigs' },
  object: { spec: {} },
};
const serialOf = (cert: string) => new X509Certificate(cert).serialNumber;
const serves = (port: number, cert: string) =>
  until('the certificate', async () => (await servedCertificate(port)).serialNumber === serialOf(cert));

/** An RSA certificate from openssl, followed by the intermediate that signed it. */
async function rsaChain() {
  const cwd = tempDir(t);
  const make = (name: string, extra: string) =>
    mustRun(
      'openssl',
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name} ${extra}`
        .trim()
        .split(' '),
      { cwd },
    );
  await make('root', '');
  await make('middle', '-CA root -CAkey root.key');
  await make('leaf', '-CA middle -CAkey middle.key -addext subjectAltName=IP:127.0.0.1');
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
  return { root: read('root'), cert: read('leaf') + read('middle'), key: read('leaf.key') };
}

t.test('it follows the folder, and keeps the last good pair', async (t) => {
  const { dir, swap } = mountSecret(t, first.keyPair);
  const server = startCli(t, serve(dir, '--webhooks=kubefed', '--metrics-addr=127.0.0.1:0'));
  const { port, url, metricsUrl } = await listening(server);
  t.match(await request(`${url}/readyz`, { ca: first.ca.cert }), { status: 200 }, 'ready with no kubeconfig');

  const rsa = await rsaChain();
  swap(rsa);
  await serves(port, rsa.cert);
  t.match(
    await request(`${url}/validate-kubefedconfig`, { ca: rsa.root }),
    { status: 200 },
    'the chain is sent',
  );
  const metrics = await (await fetch(metricsUrl)).text();
  t.match(
    metrics,
    `certificate_expiry_timestamp_seconds ${Date.parse(new X509Certificate(rsa.cert).validTo) / 1000}\n`,
  );
  t.match(metrics, 'reviews_total{webhook="kubefed-config",result="denied"} 1\n');
  t.match(metrics, 'reviews_total{webhook="kubefed-cluster",result="admitted"} 0\n');

  const name = 'a\u009b2J\u202e\u200f\u007f';
  await postReview(`${url}/validate-kubefedconfig`, { ...kubeFedConfig, name }, { ca: rsa.root });
  await until('the denial', () => server.logs().some((line) => line.name === name));
  t.notMatch(server.stdout, /[^\n -~]/, "a caller's control characters are escaped in the log");

  const past = { notBefore: new Date(0), notAfter: new Date(1000) };
  const expired = await issueCertificate(first.ca, { commonName: 'old', hosts: [], ...past });
  const faults: [() => void, RegExp][] = [
    [() => swap({ ...rsa, cert: rsa.cert.slice(0, -200) }), /cut short/],
    [() => swap({ ...rsa, key: rsa.key.slice(0, 200) }), /no whole, unencrypted PEM private key/],
    [() => swap({ ...rsa, key: second.keyPair.key }), /is not the key of/],
    [() => swap(expired), /expired on/],
    [() => rmSync(join(dir, 'tls.crt')), /ENOENT/],
  ];
  for (const [damage, cause] of faults) {
    damage();
    await until(`${cause}`, () =>
      server.logs().some((line) => line.level === 'warn' && cause.test(line.cause)),
    );
    t.equal((await servedCertificate(port)).serialNumber, serialOf(rsa.cert), `${cause}`);
  }

  writeFileSync(join(dir, 'tls.crt'), `\ufeff${second.keyPair.cert.replaceAll('\n', '\r\n')}`);
  writeFileSync(join(dir, 'tls.key'), `\ufeff${second.keyPair.key}`, 'utf16le');
  t.ok(await serves(port, second.keyPair.cert), 'a plain rewrite, as Windows saves it');
  t.equal(await server.stop(), 0);
  t.notMatch(server.stdout, 'PRIVATE KEY');
});

t.test('what it cannot start with', async (t) => {
  const { dir } = mountSecret(t, first.keyPair);
  const kubefed = (...args: string[]) => serve(dir, '--webhooks=kubefed', ...args);
  const cases: [string[], RegExp][] = [
    [serve(tempDir(t)), /no certificate to serve: ENOENT.*--cert-dir/],
    [serve(dir), /no usable kubeconfig.*--kubeconfig.*users, ippools, storage, quota.*--webhooks kubefed/s],
    [kubefed('--kubeconfig=absent'), /no usable kubeconfig: absent/],
    [kubefed('--client-ca-file=absent'), /cannot use --client-ca-file absent: ENOENT/],
    [kubefed(`--client-ca-file=${dir}/tls.key`), /holds no PEM certificate/],
  ];
  for (const [args, stderr] of cases) t.match(await cli(args), { code: 2, stderr }, `${stderr}`);
});

t.test('--client-ca-file and --shutdown-delay reach the server', async (t) => {
  const { dir } = mountSecret(t, first.keyPair);
  const server = startCli(
    t,
    serve(dir, '--webhooks=kubefed', `--client-ca-file=${dir}/tls.crt`, '--shutdown-delay=600'),
  );
  const { url } = await listening(server);
  t.match(await request(`${url}/validate-kubefedconfig`, { ca: first.ca.cert }), { status: 401 });
  server.signal('SIGTERM');
  await until(
    'unreadiness',
    async () => (await request(`${url}/readyz`, { ca: first.ca.cert })).status === 503,
  );
  t.equal(await server.stop(), null, 'a second signal ends it at once');
});

t.test('/hyperfed/webhook', async (t) => {
  const { dir } = mountSecret(t, first.keyPair);
  const ca = first.ca.cert;
  const { request: review } = JSON.parse(
    readFileSync(join(ROOT, 'examples/requests/kubefed-config-defaults.json'), 'utf8'),
  );
  const defaultsOf = async (args: string[], env = {}) => {
    const { url } = await listening(start(t, HYPERFED, [...ON_LOOPBACK, ...args], { env }));
    t.equal(
      (await request(`${url}/validate-email-iam-kubesphere-io-v1alpha2`, { ca })).status,
      404,
      'only KubeFed',
    );
    return Buffer.from(
      (await postReview(`${url}/default-kubefedconfig`, review, { ca })).patch,
      'base64',
    ).toString();
  };
  const klog = [
    '--logtostderr',
    '--alsologtostderr=true',
    '--log_dir',
    '/x',
    '--log-flush-frequency=5s',
    '-v=4',
  ];
  t.match(
    await defaultsOf([`--cert-dir=${dir}/`, '--v=8', ...klog]),
    'maxConcurrentReconciles',
    'as 0.8 by default',
  );
  const old = [
    `--tls-cert-file=${dir}/tls.crt`,
    `--tls-private-key-file=${dir}/tls.key`,
    '--audit-log-path=-',
  ];
  t.notMatch(await defaultsOf(old, { KUBEFED_VERSION: 'v0.3.0' }), 'maxConcurrentReconciles', 'as 0.3');
  t.match(await run(HYPERFED, [], { env: { KUBEFED_VERSION: '7' } }), {
    code: 2,
    stderr: /KUBEFED_VERSION.*0.3 to 0.10/,
  });
});

const AS_PID_1 = ['--map-root-user', '--pid', '--fork', '--kill-child'];
const canUnshare = (await run('unshare', [...AS_PID_1, 'true'])).code === 0;

t.test('as PID 1, a second SIGTERM ends it too', { skip: !canUnshare && 'needs unshare' }, async (t) => {
  const args = serve(mountSecret(t, first.keyPair).dir, '--webhooks=kubefed', '--shutdown-delay=600');
  const parent = start(t, 'unshare', [...AS_PID_1, process.execPath, PROGRAM, ...args]);
  await listening(parent);
  const pid = parseInt(readFileSync(`/proc/${parent.pid}/task/${parent.pid}/children`, 'utf8'));
  process.kill(pid, 'SIGTERM');
  await until('the first signal', () => parent.logs().some(({ signal }) => signal));
  process.kill(pid, 'SIGTERM');
  t.equal(await until('the exit', () => parent.code), 143);
});
