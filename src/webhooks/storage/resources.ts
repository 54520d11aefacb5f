import { clusterScoped } from '../../k8s/resource.js';

export const ACCESSOR = {
  ...clusterScoped('storage.kubesphere.io/v1alpha1', 'Accessor', 'accessors'),
  statusSubresource: true,
};
