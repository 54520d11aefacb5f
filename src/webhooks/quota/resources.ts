import { clusterScoped } from '../../k8s/resource.js';

export const WORKSPACE_QUOTA = {
  ...clusterScoped('quota.kubesphere.io/v1alpha2', 'ResourceQuota', 'resourcequotas'),
  statusSubresource: true,
};
