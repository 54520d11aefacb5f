import { DAEMON_SET } from '../../k8s/builtin-resources.js';
import type { KubeObject } from '../../k8s/resource.js';
import type { KubeClient } from '../../kube-client/client.js';

interface DaemonSet extends KubeObject {
  status?: { desiredNumberScheduled?: number; numberReady?: number };
}

/** Undefined once every scheduled pod is ready. One probe proves only one API server; this covers the others. */
export async function daemonSetShortfall(
  client: KubeClient,
  namespace: string,
  name: string,
): Promise<string | undefined> {
  const daemonSet = await client.get<DaemonSet>(DAEMON_SET, name, namespace);
  if (!daemonSet) return `DaemonSet ${namespace}/${name} does not exist`;
  const { desiredNumberScheduled: scheduled = 0, numberReady: ready = 0 } = daemonSet.status ?? {};
  return scheduled > 0 && ready >= scheduled
    ? undefined
    : `${ready} of ${scheduled} pods of DaemonSet ${name} are ready`;
}
