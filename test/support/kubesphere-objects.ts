// Pods, quotas, pools and claims, with only the fields that a test cares about.
import { judge, type Verdict } from '../../src/admission/verdict.js';
import { AdmissionRequest, requestFor } from '../../src/admission/request.js';
import type { ClusterView } from '../../src/webhooks/cluster-view.js';
import { WEBHOOKS } from '../../src/webhooks/index.js';

export const WORKSPACE_LABEL = 'kubesphere.io/workspace';

export const namespace = (name: string, labels: Record<string, string> = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels },
});

export const container = (resources: object = {}, name = 'app') => ({ name, image: 'app', resources });

export const pod = (spec: object = {}, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'p', namespace: 'dev', ...metadata },
  spec: { containers: [container()], ...spec },
});

/** As the quota controller leaves it: nothing is used, unless given. */
function counted(hard: object, used?: object) {
  return { hard, used: used ?? Object.fromEntries(Object.keys(hard).map((name) => [name, '0'])) };
}

export function workspaceQuota(
  hard: object,
  used?: object,
  { name = 'w', workspace = 'w', scoping = {} } = {},
): any {
  return {
    apiVersion: 'quota.kubesphere.io/v1alpha2',
    kind: 'ResourceQuota',
    metadata: { name },
    spec: { selector: { [WORKSPACE_LABEL]: workspace }, quota: { hard, ...scoping } },
    status: { total: counted(hard, used), namespaces: [] },
  };
}

export function nativeQuota(hard: object, used?: object, metadata: object = {}): any {
  return {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'n', namespace: 'dev', ...metadata },
    spec: { hard },
    status: counted(hard, used),
  };
}

export const ipPool = (name: string, spec: object, labels: object = {}): any => ({
  apiVersion: 'network.kubesphere.io/v1alpha1',
  kind: 'IPPool',
  metadata: { name, labels },
  spec: { type: 'calico', ...spec },
});

export const accessor = (name: string, spec: object) => ({
  apiVersion: 'storage.kubesphere.io/v1alpha1',
  kind: 'Accessor',
  metadata: { name },
  spec: { storageClassName: 'fast', ...spec },
});

export const volumeClaim = (storageClassName: unknown, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'c', namespace: 'dev', ...metadata },
  spec: { storageClassName, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

/** A CREATE, unless the write says otherwise. `changes` are made to the request. */
export function verdictOf(id: string, cluster: Partial<ClusterView>, write: any, changes = {}) {
  const webhook = WEBHOOKS.find((each) => each.id === id)!;
  const sent = requestFor(webhook.resource, { operation: 'CREATE', ...write });
  const request = new AdmissionRequest({ ...sent, ...changes }, write.signal && write);
  return judge((each) => webhook.review(each, cluster as ClusterView), request);
}

/** `admitted`, or the code and the message. */
export async function told(pending: Verdict | Promise<Verdict>) {
  const verdict = await pending;
  return verdict.allowed ? 'admitted' : `${verdict.code} ${verdict.message}`;
}
