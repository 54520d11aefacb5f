// A server may read the cluster through a cache, which sees changes in order but late. A marker is an object
// that makes the server deny one question and name the marker. Once the server has shown a marker, and then
// its removal, it has also seen all that was written before.
import { POD, VOLUME_CLAIM } from '../../../k8s/builtin-resources.js';
import { apiVersionOf, type ResourceType } from '../../../k8s/resource.js';
import type { FamilyName } from '../../../webhooks/index.js';
import { ACCESSOR } from '../../../webhooks/storage/resources.js';
import { IP_POOL } from '../../../webhooks/ippools/resources.js';
import { USER } from '../../../webhooks/users/resources.js';
import { WORKSPACE_QUOTA } from '../../../webhooks/quota/resources.js';
import type { StateObject } from '../cases.js';
import { OWNER_LABEL, type Owned } from './owned-objects.js';

export interface Marker {
  readonly object: StateObject;
  /** Creating this is denied, with the marker's name in the message, while the marker exists. */
  readonly question: StateObject;
}

function objectOf(type: ResourceType, metadata: StateObject['metadata'], spec: object): StateObject {
  return { apiVersion: apiVersionOf(type), kind: type.kind, metadata, spec };
}

function userMarker(name: string): Marker {
  const spec = { email: `${name}@example.com` };
  return { object: objectOf(USER, { name }, spec), question: objectOf(USER, { name: 'question' }, spec) };
}

function poolMarker(name: string): Marker {
  // Pools overlap only within one id, which for a VLAN is its number plus one.
  const spec = { type: 'vlan', cidr: '198.51.100.0/24', vlanConfig: { vlanId: 4093, master: 'none' } };
  const labels = { 'ippool.network.kubesphere.io/id': '4094' };
  return {
    object: objectOf(IP_POOL, { name, labels }, spec),
    question: objectOf(IP_POOL, { name: 'question' }, spec),
  };
}

function accessorMarker(name: string, namespace: Owned): Marker {
  const fieldExpressions = [{ field: 'Name', operator: 'In', values: [name] }];
  const spec = { storageClassName: name, namespaceSelector: { fieldSelector: [{ fieldExpressions }] } };
  const metadata = { name: 'question', namespace: namespace.source.metadata.name };
  return {
    object: objectOf(ACCESSOR, { name }, spec),
    question: objectOf(VOLUME_CLAIM, metadata, { storageClassName: name }),
  };
}

function quotaMarker(name: string, namespace: Owned): Marker {
  const hard = { pods: '0' };
  // By its mark, so that the server must know this very namespace, and not an earlier one of the same name.
  const spec = { selector: { [OWNER_LABEL]: namespace.mark }, quota: { hard } };
  // With no usage, which is the first thing that a quota is denied for.
  const status = { total: { hard, used: {} }, namespaces: [] };
  const metadata = { name: 'question', namespace: namespace.source.metadata.name };
  return {
    object: { ...objectOf(WORKSPACE_QUOTA, { name }, spec), status },
    question: objectOf(POD, metadata, { containers: [{ name: 'c', image: 'none' }] }),
  };
}

/** Undefined where no marker can tell. `namespace` is the newest one that the case created. */
export function markerFor(family: FamilyName | undefined, id: string, namespace?: Owned): Marker | undefined {
  // The first quota by name is the one that denies, while the original heeds only the last Accessor.
  if (family === 'quota' && namespace) return quotaMarker(`0-marker-${id}`, namespace);
  if (family === 'storage' && namespace) return accessorMarker(`zz-marker-${id}`, namespace);
  if (family === 'ippools') return poolMarker(`marker-${id}`);
  return family === 'users' ? userMarker(`marker-${id}`) : undefined;
}
