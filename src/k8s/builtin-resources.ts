import { clusterScoped, namespaced } from './resource.js';

export const NAMESPACE = clusterScoped('v1', 'Namespace', 'namespaces');
export const POD = namespaced('v1', 'Pod', 'pods');
export const SERVICE = namespaced('v1', 'Service', 'services');
export const ENDPOINTS = namespaced('v1', 'Endpoints', 'endpoints');
export const SECRET = namespaced('v1', 'Secret', 'secrets');
export const CONFIG_MAP = namespaced('v1', 'ConfigMap', 'configmaps');
export const EVENT = namespaced('v1', 'Event', 'events');
export const NATIVE_QUOTA = namespaced('v1', 'ResourceQuota', 'resourcequotas');
export const VOLUME_CLAIM = namespaced('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const DEPLOYMENT = namespaced('apps/v1', 'Deployment', 'deployments');
export const DAEMON_SET = namespaced('apps/v1', 'DaemonSet', 'daemonsets');
export const LEASE = namespaced('coordination.k8s.io/v1', 'Lease', 'leases');
export const CRD = clusterScoped(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
);
export const VALIDATING_CONFIGURATION = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
export const MUTATING_CONFIGURATION = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'MutatingWebhookConfiguration',
  'mutatingwebhookconfigurations',
);
