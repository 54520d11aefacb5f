// A real etcd and kube-apiserver on loopback. There is no kubelet: a "pod" is a process.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CRD, NAMESPACE, SERVICE } from '../../src/k8s/builtin-resources.js';
import type { ResourceType } from '../../src/k8s/resource.js';
import { connect } from '../../src/kube-client/connect.js';
import { resourcePath } from '../../src/kube-client/paths.js';
import { makeCertificates } from './certificates.js';
import { tempDir, type Scope } from './cleanup.js';
import { crdFor, CUSTOM_RESOURCES } from './crds.js';
import { freePort, request } from './network.js';
import { mustRun, run, start, type Process } from './process.js';
import { kubernetes, locate } from './tools.js';
import { until } from './wait.js';

export interface ClusterOptions {
  version?: string;
  /** All that the webhooks know, unless given. */
  crds?: ResourceType[];
  namespaces?: string[];
  apiServerArgs?: string[];
  apiServerEnv?: Record<string, string>;
}

async function startEtcd(scope: Scope, program: string, dir: string) {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  start(scope, program, [
    `--data-dir=${join(dir, 'etcd')}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
  ]);
  return url;
}

export async function startCluster(scope: Scope, options: ClusterOptions = {}) {
  const tools = locate(kubernetes(options.version));
  if (!tools) throw new Error('no kube-apiserver: give the test needs(kubernetes()) as its options');
  const dir = tempDir(scope);
  const file = (name: string, content: string | Buffer) => {
    writeFileSync(join(dir, name), content, { mode: 0o600 });
    return join(dir, name);
  };
  const { ca, keyPair, caBundle } = await makeCertificates();
  const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
    type: 'sec1',
    format: 'pem',
  });
  const adminToken = randomUUID();
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const args = [
    `--etcd-servers=${await startEtcd(scope, tools.etcd, dir)}`,
    `--tls-cert-file=${file('tls.crt', keyPair.cert)}`,
    `--tls-private-key-file=${file('tls.key', keyPair.key)}`,
    `--cert-dir=${dir}`,
    `--secure-port=${port}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    // The API server dials a webhook's cluster IP, so any other range would send packets off the machine.
    '--service-cluster-ip-range=127.96.0.0/16',
    `--token-auth-file=${file('tokens.csv', `${adminToken},admin,admin,system:masters\n`)}`,
    '--authorization-mode=RBAC',
    '--disable-admission-plugins=ServiceAccount',
    `--service-account-key-file=${file('sa.key', signingKey)}`,
    `--service-account-signing-key-file=${join(dir, 'sa.key')}`,
    '--service-account-issuer=https://127.0.0.1',
    ...(options.apiServerArgs ?? []),
  ];

  /** Writes a kubeconfig. Another `server` puts a proxy in between. */
  const kubeconfigFor = ({ token = adminToken as string, server = url } = {}) =>
    file(
      `kubeconfig-${randomUUID()}`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'test', cluster: { server, 'certificate-authority-data': caBundle } }],
        users: [{ name: 'test', user: { token } }],
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
        'current-context': 'test',
      }),
    );
  const kubeconfig = kubeconfigFor();
  const client = connect({ kubeconfig });
  scope.teardown(() => client.close());
  const kubectlArgs = (rest: string[]) => [
    `--kubeconfig=${kubeconfig}`,
    `--cache-dir=${join(dir, 'cache')}`,
    ...rest,
  ];

  const cluster = {
    url,
    port,
    dir,
    tools,
    /** The API server's CA, and the certificate that it serves. */
    ca,
    keyPair,
    /** Both act as the administrator. */
    kubeconfig,
    client,
    kubeconfigFor,
    apiServer: undefined as unknown as Process,

    async startApiServer(env = options.apiServerEnv) {
      const server = (cluster.apiServer = start(scope, tools['kube-apiserver'], args, { env }));
      const headers = { authorization: `Bearer ${adminToken}` };
      const isReady = async () => (await request(`${url}/readyz`, { ca: ca.cert, headers })).status === 200;
      await until('the API server', async () => server.code !== undefined || (await isReady()), 180_000);
      if (server.code !== undefined) throw new Error(`kube-apiserver exited: ${server.stderr.slice(-2000)}`);
    },

    async restartApiServer(env = options.apiServerEnv) {
      await cluster.apiServer.stop('SIGKILL');
      await cluster.startApiServer(env);
    },

    kubectl: (rest: string[], input?: string) => mustRun(tools.kubectl, kubectlArgs(rest), { input }),
    tryKubectl: (rest: string[], input?: string) => run(tools.kubectl, kubectlArgs(rest), { input }),

    async installCrds(types: ResourceType[]) {
      for (const type of types) await client.create(CRD, crdFor(type));
      for (const type of types)
        await until(`the ${type.kind} CRD`, () => client.request('GET', resourcePath(type)));
    },

    createNamespace: (name: string, labels?: Record<string, string>) =>
      client.create(NAMESPACE, { metadata: { name, labels } }),

    /** Gives its cluster IP. A server that listens there, on this port, is reached as in a real cluster. */
    async createService(namespace: string, name: string, servicePort: number): Promise<string> {
      const service: any = { metadata: { name, namespace }, spec: { ports: [{ port: servicePort }] } };
      return (await client.create(SERVICE, service)).spec.clusterIP;
    },

    /** A token of an existing ServiceAccount, so that RBAC is real. */
    async tokenOf(namespace: string, name: string): Promise<string> {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      return (await client.request<any>('POST', path, { body: { spec: { expirationSeconds: 7200 } } })).status
        .token;
    },
  };

  await cluster.startApiServer();
  await cluster.installCrds(options.crds ?? CUSTOM_RESOURCES);
  for (const name of options.namespaces ?? ['ks-admission', 'kubesphere-system', 'kube-federation-system']) {
    await cluster.createNamespace(name);
  }
  return cluster;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
