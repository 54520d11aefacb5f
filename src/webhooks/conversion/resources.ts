import { clusterScoped } from '../../k8s/resource.js';
import type { CustomResource } from '../family.js';

const federated = (kind: string): CustomResource => ({
  ...clusterScoped('types.kubefed.io/v1beta2', kind, `${kind.toLowerCase()}s`),
  statusSubresource: true,
  otherVersions: ['v1beta1'],
});

export const NOTIFICATION_CONFIG = federated('FederatedNotificationConfig');
export const NOTIFICATION_RECEIVER = federated('FederatedNotificationReceiver');
