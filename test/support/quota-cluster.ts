import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/quota.js';
import type { Cluster } from './cluster.js';
import { workspaceQuota } from './kubesphere-objects.js';

/** Creates a workspace quota, and then fills in its status as KubeSphere's controller would. */
export async function createQuota({ client }: Cluster, quota: any) {
  const stored = await client.create(WORKSPACE_QUOTA, quota);
  return client.update(WORKSPACE_QUOTA, { ...stored, status: quota.status }, { subresource: 'status' });
}

/** A namespace, in a workspace of the same name that has a quota of the same name. */
export async function createWorkspace(cluster: Cluster, name: string, hard: object, used?: object) {
  await cluster.createNamespace(name, { 'kubesphere.io/workspace': name });
  return createQuota(cluster, workspaceQuota(hard, used, { name, workspace: name }));
}

export async function statusOf({ client }: Cluster, name: string) {
  return (await client.get<any>(WORKSPACE_QUOTA, name)).status;
}
