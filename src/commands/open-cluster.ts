import type { ClusterFlags } from '../cli/options.js';
import type { KubeClient } from '../kube-client/client.js';
import { podNamespace } from '../kube-client/kubeconfig.js';
import { connect } from '../kube-client/transport.js';
import { DEFAULT_NAMESPACE } from '../registration/names.js';

export function openCluster(flags: ClusterFlags): { client: KubeClient; namespace: string } {
  return { client: connect(flags), namespace: flags.namespace ?? podNamespace() ?? DEFAULT_NAMESPACE };
}
