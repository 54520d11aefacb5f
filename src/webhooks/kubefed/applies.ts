import type { AdmissionRequest } from '../../admission/request.js';
import type { ResourceType } from '../../k8s/resource.js';

/** KubeFed's validators admit every other request unseen. */
export function isWriteOf(type: ResourceType, { operation, resource }: AdmissionRequest): boolean {
  const writes = operation === 'CREATE' || operation === 'UPDATE';
  return writes && resource.group === type.group && resource.resource === type.plural;
}
