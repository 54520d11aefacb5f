import type { KubeObject, ResourceType } from '../../../k8s/resource.js';
import type { KubeClient } from '../../../kube-client/client.js';

export type Read = <T extends KubeObject>(
  type: ResourceType,
  name: string,
  namespace: string,
) => Promise<T | undefined>;

/** Reads each object once: a dozen entries share one Service and one Secret. */
export function readerOf(client: KubeClient): Read {
  const reads = new Map<string, Promise<KubeObject | undefined>>();
  return <T extends KubeObject>(type: ResourceType, name: string, namespace: string) => {
    const key = JSON.stringify([type.plural, namespace, name]);
    if (!reads.has(key)) reads.set(key, client.get(type, name, namespace));
    return reads.get(key) as Promise<T | undefined>;
  };
}
