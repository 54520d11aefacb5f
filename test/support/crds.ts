import { qualifiedName, clusterScoped, type ResourceType } from '../../src/formats/resource.js';
import * as resources from '../../src/webhooks/resources.js';

const WORKSPACE = clusterScoped('tenant.kubesphere.io/v1alpha1', 'Workspace', 'workspaces');

export const CUSTOM_RESOURCES: ResourceType[] = [...Object.values(resources), WORKSPACE];

const WITH_STATUS: ResourceType[] = [
  resources.FEDERATED_TYPE_CONFIG,
  resources.KUBEFED_CLUSTER,
  resources.IP_POOL,
  resources.WORKSPACE_QUOTA,
];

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
