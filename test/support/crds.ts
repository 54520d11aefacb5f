import { qualifiedName, clusterScoped, type ResourceType } from '../../src/k8s/resource.js';
import * as webhooks from '../../src/webhooks/index.js';
import { IP_POOL } from '../../src/webhooks/ippools/resources.js';
import { FEDERATED_TYPE_CONFIG, KUBEFED_CLUSTER } from '../../src/webhooks/kubefed/resources.js';
import { WORKSPACE_QUOTA } from '../../src/webhooks/quota/resources.js';

const WORKSPACE = clusterScoped('tenant.kubesphere.io/v1alpha1', 'Workspace', 'workspaces');

export const CUSTOM_RESOURCES: ResourceType[] = [...webhooks.CUSTOM_RESOURCES, WORKSPACE];

const WITH_STATUS: ResourceType[] = [FEDERATED_TYPE_CONFIG, KUBEFED_CLUSTER, IP_POOL, WORKSPACE_QUOTA];

/** A CRD that takes any content, so that only the webhooks judge it. */
export function crdFor(
  type: ResourceType,
  openAPIV3Schema: object = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
) {
  const subresources = WITH_STATUS.includes(type) ? { status: {} } : {};
  return {
    metadata: { name: qualifiedName(type) },
    spec: {
      group: type.group,
      scope: type.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind: type.kind, plural: type.plural },
      versions: [
        { name: type.version, served: true, storage: true, subresources, schema: { openAPIV3Schema } },
      ],
    },
  };
}
