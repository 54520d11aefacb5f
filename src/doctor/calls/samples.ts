import { POD, VOLUME_CLAIM } from '../../formats/builtin-resources.js';
import type { ResourceType } from '../../formats/resource.js';
import {
  FEDERATED_TYPE_CONFIG,
  IP_POOL,
  KUBEFED_CLUSTER,
  KUBEFED_CONFIG,
  USER,
} from '../../webhooks/resources.js';

export interface Sample {
  readonly type: ResourceType;
  readonly name: string;
  readonly spec: object;
}

const name = 'ks-admission-doctor';
const DOMAIN = 'ks-admission.invalid';
const apiResource = (kind: string): object => ({
  group: DOMAIN,
  version: 'v1',
  kind,
  pluralName: `${kind.toLowerCase()}s`,
  scope: 'Namespaced',
});

/**
 * Objects to create in a dry run. Each passes its CRD's schema, which comes before the validating webhooks,
 * and is meant to be admitted: a denial shows one entry's answer, and an admission shows them all.
 */
export const SAMPLES: readonly Sample[] = [
  { type: USER, name, spec: { email: `doctor@${DOMAIN}` } },
  {
    type: FEDERATED_TYPE_CONFIG,
    name: `doctors.${DOMAIN}`,
    spec: {
      targetType: apiResource('Doctor'),
      federatedType: apiResource('FederatedDoctor'),
      propagation: 'Disabled',
    },
  },
  { type: KUBEFED_CLUSTER, name, spec: { apiEndpoint: `https://${DOMAIN}`, secretRef: { name } } },
  { type: KUBEFED_CONFIG, name, spec: { scope: 'Cluster' } },
  { type: IP_POOL, name, spec: { type: 'calico', cidr: '192.0.2.0/24' } },
  { type: POD, name, spec: { containers: [{ name, image: `${DOMAIN}/doctor` }] } },
  {
    type: VOLUME_CLAIM,
    name,
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  },
];
