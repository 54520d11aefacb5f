import { clusterScoped, namespaced } from '../formats/resource.js';

export const USER = clusterScoped('iam.kubesphere.io/v1alpha2', 'User', 'users');
export const IP_POOL = clusterScoped('network.kubesphere.io/v1alpha1', 'IPPool', 'ippools');
export const ACCESSOR = clusterScoped('storage.kubesphere.io/v1alpha1', 'Accessor', 'accessors');
export const WORKSPACE_QUOTA = clusterScoped(
  'quota.kubesphere.io/v1alpha2',
  'ResourceQuota',
  'resourcequotas',
);

const KUBEFED = 'core.kubefed.io/v1beta1';
export const FEDERATED_TYPE_CONFIG = namespaced(KUBEFED, 'FederatedTypeConfig', 'federatedtypeconfigs');
export const KUBEFED_CLUSTER = namespaced(KUBEFED, 'KubeFedCluster', 'kubefedclusters');
export const KUBEFED_CONFIG = namespaced(KUBEFED, 'KubeFedConfig', 'kubefedconfigs');
