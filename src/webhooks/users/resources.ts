import { clusterScoped } from '../../k8s/resource.js';

export const USER = clusterScoped('iam.kubesphere.io/v1alpha2', 'User', 'users');
