import {
  NAMESPACE,
  namespaced,
  qualifiedName,
  type KubeObject,
  type Namespace,
  type ResourceType,
} from '../../../k8s/resource.js';
import type { KubeClient } from '../../../kube-client/client.js';
import { IP_POOL } from '../../../webhooks/ippools/pool.js';

const SERVICE_ACCOUNT = namespaced('v1', 'ServiceAccount', 'serviceaccounts');
const DEFAULT_POOL_LABEL = 'ippool.network.kubesphere.io/default';

type StoredPool = KubeObject & { status?: { allocations?: number } };

const is = (type: ResourceType, other: ResourceType): boolean => qualifiedName(type) === qualifiedName(other);

/** Finalizes a namespace when no controller manager runs, which shows in a missing default ServiceAccount. */
async function finishNamespace(client: KubeClient, namespace: Namespace): Promise<void> {
  if (!namespace.spec?.finalizers?.length || (await client.get(SERVICE_ACCOUNT, 'default', 'kube-system')))
    return;
  await client.update(NAMESPACE, { ...namespace, spec: { finalizers: [] } }, { subresource: 'finalize' });
}

/** The webhook refuses to delete a pool with allocations, or the last default pool, so this clears both. */
async function releasePool(client: KubeClient, stored: StoredPool): Promise<StoredPool> {
  let pool = stored;
  if (pool.status?.allocations) {
    const status = { ...pool.status, allocations: 0 };
    pool = await client.update(IP_POOL, { ...pool, status }, { subresource: 'status' });
  }
  if (pool.metadata.labels?.[DEFAULT_POOL_LABEL] !== '') return pool;
  const labels = { ...pool.metadata.labels, [DEFAULT_POOL_LABEL]: 'false' };
  return client.update(IP_POOL, { ...pool, metadata: { ...pool.metadata, labels } });
}

/** Takes the next step to delete the object. Each write is conditional on the object as it was read. */
export async function stepToRemove(
  client: KubeClient,
  type: ResourceType,
  stored: KubeObject,
): Promise<void> {
  if (!stored.metadata.deletionTimestamp) {
    await client.delete(type, is(type, IP_POOL) ? await releasePool(client, stored) : stored);
  } else if (is(type, NAMESPACE)) {
    await finishNamespace(client, stored);
  }
}
