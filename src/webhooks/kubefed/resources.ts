// KubeFed's resources, and what their three validating webhooks share.
import type { AdmissionRequest } from '../../admission/request.js';
import { namespaced, type ResourceType } from '../../k8s/resource.js';

const KUBEFED = 'core.kubefed.io/v1beta1';
export const FEDERATED_TYPE_CONFIG = {
  ...namespaced(KUBEFED, 'FederatedTypeConfig', 'federatedtypeconfigs'),
  statusSubresource: true,
};
export const KUBEFED_CLUSTER = {
  ...namespaced(KUBEFED, 'KubeFedCluster', 'kubefedclusters'),
  statusSubresource: true,
};
export const KUBEFED_CONFIG = namespaced(KUBEFED, 'KubeFedConfig', 'kubefedconfigs');

export const SCOPES: readonly string[] = ['Cluster', 'Namespaced'];
export const SWITCH: readonly string[] = ['Enabled', 'Disabled'];

/** KubeFed's validators admit every other request without looking at it. */
export function isWriteOf(type: ResourceType, { operation, resource }: AdmissionRequest): boolean {
  const writes = operation === 'CREATE' || operation === 'UPDATE';
  return writes && resource.group === type.group && resource.resource === type.plural;
}
