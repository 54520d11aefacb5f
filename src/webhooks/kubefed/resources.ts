import { namespaced } from '../../k8s/resource.js';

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
