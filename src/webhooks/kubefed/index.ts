import { CRD, DEPLOYMENT } from '../../k8s/builtin-resources.js';
import { qualifiedName } from '../../k8s/resource.js';
import type { FamilyState } from '../cluster-view.js';
import { SAMPLE_DOMAIN, SAMPLE_NAME, type Family } from '../family.js';
import { KUBEFED_WEBHOOK } from '../original-servers.js';
import { reviewKubeFedCluster } from './cluster.js';
import { defaultKubeFedConfig } from './config-defaults.js';
import { reviewKubeFedConfig } from './config.js';
import { LiveKubeFedVersion } from './live/version.js';
import { FEDERATED_TYPE_CONFIG, KUBEFED_CLUSTER, KUBEFED_CONFIG } from './resources.js';
import { reviewFederatedTypeConfig } from './type-config.js';
import { DEFAULT_KUBEFED_VERSION, type KubeFedVersion } from './versions.js';

export const KUBEFED_VERSION: FamilyState<{ readonly current: KubeFedVersion }> = {
  live: (context, { kubefedVersion }) => new LiveKubeFedVersion(context, kubefedVersion),
  offline: (_objects, { kubefedVersion = DEFAULT_KUBEFED_VERSION }) => ({ current: kubefedVersion }),
};

const CHART = { server: KUBEFED_WEBHOOK, failurePolicy: 'Fail', timeoutSeconds: 10 } as const;
const VALIDATIONS = { ...CHART, configuration: 'validations.core.kubefed.io' } as const;
const COMMON = { registeredWithoutOriginal: true, sideEffects: 'None' } as const;
const VALIDATING = { ...COMMON, type: 'validating', operations: ['CREATE', 'UPDATE'] } as const;

const sampleApiResource = (kind: string): object => ({
  group: SAMPLE_DOMAIN,
  version: 'v1',
  kind,
  pluralName: `${kind.toLowerCase()}s`,
  scope: 'Namespaced',
});

export const kubefed: Family = {
  name: 'kubefed',
  webhooks: [
    {
      ...VALIDATING,
      id: 'federated-type-config',
      path: '/validate-federatedtypeconfigs',
      legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/federatedtypeconfigs'],
      resource: FEDERATED_TYPE_CONFIG,
      subresources: ['status'],
      shipped: { ...VALIDATIONS, entry: 'federatedtypeconfigs.core.kubefed.io' },
      review: reviewFederatedTypeConfig,
    },
    {
      ...VALIDATING,
      id: 'kubefed-cluster',
      path: '/validate-kubefedcluster',
      legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/kubefedclusters'],
      resource: KUBEFED_CLUSTER,
      subresources: ['status'],
      shipped: { ...VALIDATIONS, entry: 'kubefedclusters.core.kubefed.io' },
      review: (request, cluster) => reviewKubeFedCluster(request, cluster.stateOf(KUBEFED_VERSION).current),
    },
    {
      ...VALIDATING,
      id: 'kubefed-config',
      path: '/validate-kubefedconfig',
      legacyPaths: ['/apis/validation.core.kubefed.io/v1beta1/kubefedconfigs'],
      resource: KUBEFED_CONFIG,
      subresources: [],
      shipped: { ...VALIDATIONS, entry: 'kubefedconfigs.core.kubefed.io' },
      review: (request, cluster) => reviewKubeFedConfig(request, cluster.stateOf(KUBEFED_VERSION).current),
    },
    {
      ...COMMON,
      id: 'kubefed-config-defaults',
      type: 'mutating',
      path: '/default-kubefedconfig',
      legacyPaths: ['/apis/mutation.core.kubefed.io/v1beta1/kubefedconfigs'],
      resource: KUBEFED_CONFIG,
      subresources: [],
      operations: ['CREATE'],
      shipped: {
        ...CHART,
        configuration: 'mutation.core.kubefed.io',
        entry: 'kubefedconfigs.core.kubefed.io',
      },
      review: (request, cluster) => defaultKubeFedConfig(request, cluster.stateOf(KUBEFED_VERSION).current),
    },
  ],
  resources: [FEDERATED_TYPE_CONFIG, KUBEFED_CLUSTER, KUBEFED_CONFIG],
  // The cluster is read only to find out which version of KubeFed it runs.
  access: [
    { type: DEPLOYMENT, verbs: ['get'], names: [KUBEFED_WEBHOOK.name] },
    { type: CRD, verbs: ['get'], names: [qualifiedName(KUBEFED_CONFIG)] },
  ],
  clusterIsOptional: true,
  samples: [
    {
      type: FEDERATED_TYPE_CONFIG,
      name: `doctors.${SAMPLE_DOMAIN}`,
      spec: {
        targetType: sampleApiResource('Doctor'),
        federatedType: sampleApiResource('FederatedDoctor'),
        propagation: 'Disabled',
      },
    },
    {
      type: KUBEFED_CLUSTER,
      name: SAMPLE_NAME,
      spec: { apiEndpoint: `https://${SAMPLE_DOMAIN}`, secretRef: { name: SAMPLE_NAME } },
    },
    { type: KUBEFED_CONFIG, name: SAMPLE_NAME, spec: { scope: 'Cluster' } },
  ],
  state: KUBEFED_VERSION,
};
