import { DEFAULT_NAMESPACE } from '../registration/names.js';
import type { KubeClient } from '../kube-client/client.js';
import { connect } from '../kube-client/connect.js';
import { podNamespace } from '../kube-client/kubeconfig.js';
import type { ClusterFlags } from '../cli/options.js';

export function openCluster(flags: ClusterFlags): { client: KubeClient; namespace: string } {
  return { client: connect(flags), namespace: flags.namespace ?? podNamespace() ?? DEFAULT_NAMESPACE };
}
