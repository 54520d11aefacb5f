import { clusterScoped } from '../../k8s/resource.js';

export const IP_POOL = {
  ...clusterScoped('network.kubesphere.io/v1alpha1', 'IPPool', 'ippools'),
  statusSubresource: true,
};
