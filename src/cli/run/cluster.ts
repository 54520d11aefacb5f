import { DEFAULT_NAMESPACE } from '../../bootstrap/names.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { podNamespace } from '../../kube/kubeconfig.js';
import type { ClusterFlags } from '../options.js';

export interface ClusterAccess {
  readonly client: KubeClient;
  readonly namespace: string;
}

export function openCluster(flags: ClusterFlags): ClusterAccess {
  return { client: connect(flags), namespace: flags.namespace ?? podNamespace() ?? DEFAULT_NAMESPACE };
}
