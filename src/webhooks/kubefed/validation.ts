// What KubeFed's three validating webhooks share.
import type { AdmissionRequest } from '../../admission/request.js';
import type { ResourceType } from '../../k8s/resource.js';

export const SCOPES: readonly string[] = ['Cluster', 'Namespaced'];
export const SWITCH: readonly string[] = ['Enabled', 'Disabled'];

/** KubeFed's validators admit every other request without looking at it. */
export function isWriteOf(type: ResourceType, { operation, resource }: AdmissionRequest): boolean {
  const writes = operation === 'CREATE' || operation === 'UPDATE';
  return writes && resource.group === type.group && resource.resource === type.plural;
}
