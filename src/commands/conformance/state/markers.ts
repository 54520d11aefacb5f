// A server may read the cluster through a cache, which sees changes in order but late. A marker is an object
// that makes the server deny one request and name the marker. Once the server has shown a marker, and then
// its removal, it has also seen all that was written before.
import { apiVersionOf, POD, VOLUME_CLAIM, type ResourceType } from '../../../k8s/resource.js';
import type { FamilyName } from '../../../webhooks/index.js';
import { IP_POOL } from '../../../webhooks/ippools/pool.js';
import { WORKSPACE_QUOTA } from '../../../webhooks/quota/quota.js';
import { ACCESSOR } from '../../../webhooks/storage/accessor.js';
import { USER } from '../../../webhooks/users/directory.js';
import type { StateObject } from '../cases.js';
import { OWNER_LABEL, type Owned } from './owned-objects.js';

export interface Marker {
  readonly object: StateObject;
  /** Creating this is denied, with the marker's name in the message, while the marker exists. */
  readonly trigger: StateObject;
}

function objectOf(type: ResourceType, metadata: StateObject['metadata'], spec: object): StateObject {
  return { apiVersion: apiVersionOf(type), kind: type.kind, metadata, spec };
}

function userMarker(name: string): Marker {
  const spec = { email: `${name}@example.com` };
  return { object: objectOf(USER, { name }, spec), trigger: objectOf(USER, { name: 'trigger' }, spec) };
}

function poolMarker(name: string): Marker {
  // Pools overlap only within one id, which for a VLAN is its number plus one.
  const spec = { type: 'vlan', cidr: '198.51.100.0/24', vlanConfig: { vlanId: 4093, master: 'none' } };
  const labels = { 'ippool.network.kubesphere.io/id': '4094' };
  return {
    object: objectOf(IP_POOL, { name, labels }, spec),
    trigger: objectOf(IP_POOL, { name: 'trigger' }, spec),
  };
}

function accessorMarker(name: string, namespace: Owned): Marker {
  const fieldExpressions = [{ field: 'Name', operator: 'In', values: [name] }];
  const spec = { storageClassName: name, namespaceSelector: { fieldSelector: [{ fieldExpressions }] } };
  const metadata = { name: 'trigger', namespace: namespace.source.metadata.name };
  return {
    object: objectOf(ACCESSOR, { name }, spec),
    trigger: objectOf(VOLUME_CLAIM, metadata, { storageClassName: name }),
  };
}

function quotaMarker(name: string, namespace: Owned): Marker {
  const hard = { pods: '0' };
  // It selects by the random owner label, so the server must know this namespace, not an earlier one of its name.
  const spec = { selector: { [OWNER_LABEL]: namespace.mark }, quota: { hard } };
  // A status with no usage causes a denial before any other quota's limit is compared.
  const status = { total: { hard, used: {} }, namespaces: [] };
  const metadata = { name: 'trigger', namespace: namespace.source.metadata.name };
  return {
    object: { ...objectOf(WORKSPACE_QUOTA, { name }, spec), status },
    trigger: objectOf(POD, metadata, { containers: [{ name: 'c', image: 'none' }] }),
  };
}

/** Undefined if the family has no marker. `namespace` is the newest one that the case created. */
export function markerFor(family: FamilyName | undefined, id: string, namespace?: Owned): Marker | undefined {
  // The names matter: the first quota by name gives the denial, and the original reads only the last Accessor.
  if (family === 'quota' && namespace) return quotaMarker(`0-marker-${id}`, namespace);
  if (family === 'storage' && namespace) return accessorMarker(`zz-marker-${id}`, namespace);
  if (family === 'ippools') return poolMarker(`marker-${id}`);
  return family === 'users' ? userMarker(`marker-${id}`) : undefined;
}
