import type { KubeClient } from '../../kube-client/client.js';
import type { ObjectReader } from '../cluster-view.js';

// Two reads in a row still fit into the shortest webhook timeout, 10 s.
const READ = { timeoutMs: 4000 };

export function liveObjects(client: KubeClient): ObjectReader {
  return {
    list: (type, namespace) => client.list(type, { namespace }, READ),
    get: (type, name, namespace) => client.get(type, name, namespace, READ),
  };
}
