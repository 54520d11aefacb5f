import { CRD, DEPLOYMENT, NAMESPACE, NATIVE_QUOTA, POD, VOLUME_CLAIM } from '../formats/builtin-resources.js';
import { qualifiedName } from '../formats/resource.js';
import type { Family } from './families.js';
import { reviewIpPool } from './ippools/review.js';
import { reviewKubeFedCluster } from './kubefed/cluster.js';
import { defaultKubeFedConfig } from './kubefed/config-defaults.js';
import { reviewKubeFedConfig } from './kubefed/config.js';
import { reviewFederatedTypeConfig } from './kubefed/type-config.js';
import { KS_CONTROLLER_MANAGER, KUBEFED_WEBHOOK } from './original-servers.js';
import { reviewPod } from './quota/review.js';
import {
  ACCESSOR,
  FEDERATED_TYPE_CONFIG,
  IP_POOL,
  KUBEFED_CLUSTER,
  KUBEFED_CONFIG,
  USER,
  WORKSPACE_QUOTA,
} from './resources.js';
import { reviewVolumeClaim } from './storage/review.js';
import { reviewUser } from './users/review.js';
import type { Access, Webhook } from './webhook.js';

const FAIL_AFTER_30S = { server: KS_CONTROLLER_MANAGER, failurePolicy: 'Fail', timeoutSeconds: 30 } as const;
const IGNORE_AFTER_10S = {
  server: KS_CONTROLLER_MANAGER,
  failurePolicy: 'Ignore',
  timeoutSeconds: 10,
} as const;
const KUBEFED_CHART = { server: KUBEFED_WEBHOOK, failurePolicy: 'Fail', timeoutSeconds: 10 } as const;
const KUBEFED_VALIDATIONS = { ...KUBEFED_CHART, configuration: 'validations.core.kubefed.io' } as const;

const KUBEFED_VERSION_ACCESS: readonly Access[] = [
  { type: DEPLOYMENT, verbs: ['get'], names: [KUBEFED_WEBHOOK.name] },
  { type: CRD, verbs: ['get'], names: [qualifiedName(KUBEFED_CONFIG)] },
];
const KUBEFED = {
  family: 'kubefed',
  registeredWithoutOriginal: true,
  sideEffects: 'None',
  access: KUBEFED_VERSION_ACCESS,
} as const;

/** Every webhook. Routes, registration, the RBAC check and the reference all follow from this table. */
export const WEBHOOKS: readonly Webhook[] = [
  {
    id: 'user-email',
    family: 'users',
    type: 'validating',
    path: '/validate-email-iam-kubesphere-io-v1alpha2',
    legacyPaths: ['/validate-email-iam-kubesphere-io-v1alpha2-user'],
    resource: USER,
    subresources: [],
    operations: ['CREATE', 'UPDATE'],
    shipped: {
      ...FAIL_AFTER_30S,
      configuration: 'users.iam.kubesphere.io',
      entry: 'users.iam.kubesphere.io',
    },
    registeredWithoutOriginal: true,
    sideEffects: 'NoneOnDryRun',
    access: [{ type: USER, verbs: ['list', 'watch'] }],
    review: (request, cluster) => reviewUser(request, cluster.users),
  },
  {
    ...KUBEFED,
    id: 'federated-type-config',
    type: 'validating',
    path: '/validate-federatedtypeconfigs',
    legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/federatedtypeconfigs'],
    resource: FEDERATED_TYPE_CONFIG,
    subresources: ['status'],
    operations: ['CREATE', 'UPDATE'],
    shipped: { ...KUBEFED_VALIDATIONS, entry: 'federatedtypeconfigs.core.kubefed.io' },
    review: reviewFederatedTypeConfig,
  },
  {
    ...KUBEFED,
    id: 'kubefed-cluster',
    type: 'validating',
    path: '/validate-kubefedcluster',
    legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/kubefedclusters'],
    resource: KUBEFED_CLUSTER,
    subresources: ['status'],
    operations: ['CREATE', 'UPDATE'],
    shipped: { ...KUBEFED_VALIDATIONS, entry: 'kubefedclusters.core.kubefed.io' },
    review: (request, cluster) => reviewKubeFedCluster(request, cluster.kubefedVersion()),
  },
  {
    ...KUBEFED,
    id: 'kubefed-config',
    type: 'validating',
    path: '/validate-kubefedconfig',
    legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/kubefedconfigs'],
    resource: KUBEFED_CONFIG,
    subresources: [],
    operations: ['CREATE', 'UPDATE'],
    shipped: { ...KUBEFED_VALIDATIONS, entry: 'kubefedconfigs.core.kubefed.io' },
    review: (request, cluster) => reviewKubeFedConfig(request, cluster.kubefedVersion()),
  },
  {
    ...KUBEFED,
    id: 'kubefed-config-defaults',
    type: 'mutating',
    path: '/default-kubefedconfig',
    legacyPaths: ['/apis/mutation.core.kubefed.io/v1beta1/kubefedconfigs'],
    resource: KUBEFED_CONFIG,
    subresources: [],
    operations: ['CREATE'],
    shipped: {
      ...KUBEFED_CHART,
      configuration: 'mutation.core.kubefed.io',
      entry: 'kubefedconfigs.core.kubefed.io',
    },
    review: (request, cluster) => defaultKubeFedConfig(request, cluster.kubefedVersion()),
  },
  {
    id: 'ip-pool',
    family: 'ippools',
    type: 'validating',
    path: '/validate-network-kubesphere-io-v1alpha1',
    legacyPaths: [],
    resource: IP_POOL,
    subresources: [],
    operations: ['CREATE', 'UPDATE', 'DELETE'],
    shipped: {
      ...FAIL_AFTER_30S,
      configuration: 'network.kubesphere.io',
      entry: 'validating-network.kubesphere.io',
    },
    registeredWithoutOriginal: false,
    sideEffects: 'None',
    access: [{ type: IP_POOL, verbs: ['list'] }],
    review: (request, cluster) => reviewIpPool(request, cluster.objects),
  },
  {
    id: 'storage-accessor',
    family: 'storage',
    type: 'validating',
    path: '/persistentvolumeclaims',
    legacyPaths: [],
    resource: VOLUME_CLAIM,
    subresources: [],
    operations: ['CREATE', 'UPDATE', 'DELETE'],
    shipped: {
      ...IGNORE_AFTER_10S,
      configuration: 'storageclass-accessor.storage.kubesphere.io',
      entry: 'storageclass-accessor.storage.kubesphere.io',
    },
    registeredWithoutOriginal: false,
    sideEffects: 'None',
    access: [
      { type: ACCESSOR, verbs: ['list'] },
      { type: NAMESPACE, verbs: ['get'] },
    ],
    review: (request, cluster) => reviewVolumeClaim(request, cluster.objects),
  },
  {
    id: 'workspace-quota',
    family: 'quota',
    type: 'validating',
    path: '/validate-quota-kubesphere-io-v1alpha2',
    legacyPaths: [],
    resource: POD,
    subresources: [],
    operations: ['CREATE'],
    shipped: {
      ...IGNORE_AFTER_10S,
      configuration: 'resourcesquotas.quota.kubesphere.io',
      entry: 'resourcesquotas.quota.kubesphere.io',
    },
    registeredWithoutOriginal: false,
    sideEffects: 'NoneOnDryRun',
    access: [
      { type: NAMESPACE, verbs: ['get', 'list', 'watch'] },
      { type: NATIVE_QUOTA, verbs: ['list', 'watch'] },
      { type: WORKSPACE_QUOTA, verbs: ['get', 'list', 'watch'] },
      { type: WORKSPACE_QUOTA, subresource: 'status', verbs: ['update'] },
    ],
    review: (request, cluster) => reviewPod(request, cluster.quotas),
  },
];

export function webhooksOf(families: readonly Family[]): Webhook[] {
  return WEBHOOKS.filter((webhook) => families.includes(webhook.family));
}

export function pathsOf(webhook: Webhook): string[] {
  return [webhook.path, ...webhook.legacyPaths];
}

export function webhookAt(path: string): Webhook | undefined {
  return WEBHOOKS.find((webhook) => pathsOf(webhook).includes(path));
}
