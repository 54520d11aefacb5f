// Replicas of the user webhook as real processes, registered by hand and run under their own RBAC.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LEASE } from '../../src/k8s/resource.js';
import { EMAIL_LEASE_LABEL } from '../../src/webhooks/users/live/lease.js';
import { USER } from '../../src/webhooks/users/directory.js';
import { makeCertificates } from './certificates.js';
import { tempDir, type Scope } from './cleanup.js';
import type { Cluster } from './cluster.js';
import { freePort, postReview, request } from './network.js';
import { startCli } from './process.js';
import { startTcpProxy } from './tcp-proxy.js';
import { until } from './wait.js';
import { CONFIGURATION_RESOURCE } from '../../src/k8s/webhook-configuration.js';

export const NAMESPACE = 'ks-admission';
export const EMAIL_PATH = '/validate-email-iam-kubesphere-io-v1alpha2';
export const ACCOUNT = `system:serviceaccount:${NAMESPACE}:ks-admission`;

export const user = (name: string, email: string, labels?: Record<string, string>) => ({
  metadata: { name, labels },
  spec: { email },
});

export const listLeases = (cluster: Cluster) =>
  cluster.client.list(LEASE, { namespace: NAMESPACE, labelSelector: EMAIL_LEASE_LABEL });

const GRANTS = {
  users: { scope: 'clusterrole', rule: ['--verb=list,watch', '--resource=users.iam.kubesphere.io'] },
  leases: { scope: 'role', rule: ['--verb=get,list,watch,create,update,delete', '--resource=leases'] },
};

/** Needs the User CRD, since kubectl looks the resource up. */
export async function setUpReplicas(scope: Scope, cluster: Cluster) {
  const kubectl = (...args: string[]) => cluster.kubectl([`--namespace=${NAMESPACE}`, ...args]);
  const grant = (name: keyof typeof GRANTS) => {
    const kind = GRANTS[name].scope;
    return kubectl('create', `${kind}binding`, name, `--${kind}=${name}`, `--user=${ACCOUNT}`);
  };
  const revoke = (name: keyof typeof GRANTS) => kubectl('delete', `${GRANTS[name].scope}binding`, name);
  await kubectl('create', 'serviceaccount', 'ks-admission');
  for (const name of ['users', 'leases'] as const) {
    await kubectl('create', GRANTS[name].scope, name, ...GRANTS[name].rule);
    await grant(name);
  }
  const token = await cluster.tokenOf(NAMESPACE, 'ks-admission');

  const { ca, keyPair, caBundle } = await makeCertificates();
  const certDir = tempDir(scope);
  writeFileSync(join(certDir, 'tls.crt'), keyPair.cert);
  writeFileSync(join(certDir, 'tls.key'), keyPair.key);

  /** `link` is its way to the API server. */
  async function startReplica(scope: Scope, apiServerPort = cluster.port) {
    const link = await startTcpProxy(scope, [apiServerPort]);
    const port = await freePort();
    const kubeconfig = cluster.kubeconfigFor({ token, server: `https://127.0.0.1:${link.port}` });
    const flags = [`--cert-dir=${certDir}`, `--kubeconfig=${kubeconfig}`, `--secure-port=${port}`];
    const process = startCli(scope, ['serve', '--webhooks=users', '--bind-address=127.0.0.1', ...flags], {
      env: { NODE_OPTIONS: '--max-old-space-size=128' },
    });
    const url = `https://127.0.0.1:${port}`;
    const status = async (path: string) => (await request(url + path, { ca: ca.cert })).status;
    await until('the replica to listen', async () => (await status('/healthz')) === 200);
    return {
      port,
      link,
      process,
      status,
      ready: () => until('the replica to be ready', async () => (await status('/readyz')) === 200),
      /** Straight to this replica, so nothing is stored. */
      review: (admissionRequest: object) => postReview(url + EMAIL_PATH, admissionRequest, { ca: ca.cert }),
    };
  }

  const entryFor = (name: string, url: string, more: object = {}) => ({
    name,
    clientConfig: { url, caBundle },
    rules: [
      { apiGroups: [USER.group], apiVersions: ['*'], resources: ['users'], operations: ['CREATE', 'UPDATE'] },
    ],
    admissionReviewVersions: ['v1'],
    sideEffects: 'NoneOnDryRun',
    failurePolicy: 'Fail',
    timeoutSeconds: 30,
    ...more,
  });

  async function register(name: string, webhooks: object[]) {
    const configuration = { metadata: { name }, webhooks };
    await cluster.client.create(CONFIGURATION_RESOURCE.validating, configuration);
  }

  return { keyPair, grant, revoke, startReplica, entryFor, register };
}
