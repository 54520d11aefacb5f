// The fields of the kinds that the webhooks judge or read. A kind with no row here gets only the metadata checks.
import { VERSION_RULES, type KubeFedVersion } from '../../webhooks/kubefed/versions.js';

export type ScalarShape = 'string' | 'integer' | 'number' | 'boolean' | 'int-or-string' | 'quantity' | 'any';

/** A key that ends in `!` is required, and the key `*` stands for every key of a map. */
export interface FieldShapes {
  readonly [key: string]: Shape;
}

/** A Set holds the allowed strings, and a list of one shape describes a list's items. */
export type Shape = ScalarShape | ReadonlySet<string> | readonly [Shape] | FieldShapes;

const each = (shape: Shape, names: string): FieldShapes =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, shape]));
const strings = (names: string): FieldShapes => each('string', names);
const STRING_MAP = { '*': 'string' } as const;
const QUANTITIES = { '*': 'quantity' } as const;

export const METADATA: FieldShapes = each(
  'any',
  `name generateName namespace labels annotations finalizers ownerReferences uid resourceVersion generation
  creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink clusterName`,
);

// Of a Pod and a PVC, as Kubernetes 1.34 has them, only the levels that the webhooks read are described.
const RESOURCES: FieldShapes = { limits: QUANTITIES, requests: QUANTITIES, claims: 'any' };
const CONTAINER: FieldShapes = {
  ...strings('name! image!'),
  resources: RESOURCES,
  ...each(
    'any',
    `command args workingDir ports envFrom env resizePolicy restartPolicy restartPolicyRules volumeMounts
    volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath
    terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty`,
  ),
};
export const POD_SPEC: FieldShapes = {
  'containers!': [CONTAINER],
  initContainers: [CONTAINER],
  ...each(
    'any',
    `volumes ephemeralContainers restartPolicy terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy
    nodeSelector serviceAccountName serviceAccount automountServiceAccountToken nodeName hostNetwork hostPID
    hostIPC hostUsers shareProcessNamespace securityContext imagePullSecrets hostname hostnameOverride subdomain
    affinity schedulerName tolerations hostAliases priorityClassName priority dnsConfig readinessGates
    runtimeClassName enableServiceLinks preemptionPolicy overhead topologySpreadConstraints setHostnameAsFQDN os
    schedulingGates resourceClaims resources`,
  ),
};
export const PVC_SPEC: FieldShapes = {
  'accessModes!': ['string'],
  'resources!': { 'requests!': { 'storage!': 'quantity', ...QUANTITIES }, limits: QUANTITIES },
  ...strings('storageClassName volumeName volumeMode volumeAttributesClassName'),
  ...each('any', 'selector dataSource dataSourceRef'),
};

const QUOTA: FieldShapes = {
  hard: QUANTITIES,
  scopes: ['string'],
  scopeSelector: { matchExpressions: [{ ...strings('operator! scopeName!'), values: ['string'] }] },
};

const REQUIREMENT: FieldShapes = { 'operator!': new Set(['In', 'NotIn']), 'values!': ['string'] };
const ACCESSOR_SELECTOR: FieldShapes = {
  fieldSelector: [{ 'fieldExpressions!': [{ 'field!': new Set(['Name', 'Status']), ...REQUIREMENT }] }],
  labelSelector: [{ 'matchExpressions!': [{ 'key!': 'string', ...REQUIREMENT }] }],
};

const numbers = (names: string): FieldShapes => each('number', names);
const NETWORK_RATES = numbers('transmittedRate receivedRate');
const WORKLOAD_METRICS: FieldShapes = {
  cpu: numbers('usage'),
  memory: numbers('usage usageWoCache'),
  network: NETWORK_RATES,
  replica: numbers('unavailableRatio'),
};
const NODE_METRICS: FieldShapes = {
  cpu: numbers('utilization load1m load5m load15m'),
  memory: numbers('utilization available'),
  network: NETWORK_RATES,
  disk: numbers(
    'spaceUtilization spaceAvailable inodeUtilization iopsRead iopsWrite throughputRead throughputWrite',
  ),
  pod: numbers('utilization abnormalRatio'),
};
const RULE_SELECTOR: FieldShapes = { inValues: ['string'], matcher: strings('type! value') };

function ruleGroup(exprBuilder: FieldShapes, more: FieldShapes = {}): FieldShapes {
  const common = { ...strings('alert! for severity'), ...each(STRING_MAP, 'labels annotations') };
  const rule: FieldShapes = { ...common, expr: 'int-or-string', disable: 'boolean', exprBuilder, ...more };
  return { spec: { ...strings('interval partial_response_strategy'), 'rules!': [rule] } };
}

const OTHER_KINDS: Record<string, FieldShapes> = {
  '/Pod': { 'spec!': POD_SPEC },
  '/PersistentVolumeClaim': { 'spec!': PVC_SPEC },
  '/ResourceQuota': { spec: QUOTA },
  'quota.kubesphere.io/ResourceQuota': { 'spec!': { 'selector!': STRING_MAP, 'quota!': QUOTA } },
  'iam.kubesphere.io/User': {
    'spec!': { ...strings('email! password displayName description lang'), groups: ['string'] },
  },
  'network.kubesphere.io/IPPool': {
    spec: {
      ...strings('type! cidr! rangeStart rangeEnd gateway'),
      blockSize: 'integer',
      disabled: 'boolean',
      vlanConfig: { 'vlanId!': 'integer', 'master!': 'string' },
      routes: [strings('dst gateway')],
      dns: { domain: 'string', ...each(['string'], 'nameservers search options') },
    },
  },
  'storage.kubesphere.io/Accessor': {
    spec: {
      'storageClassName!': 'string',
      ...each(ACCESSOR_SELECTOR, 'namespaceSelector workspaceSelector'),
    },
  },
  'cluster.kubesphere.io/Cluster': {
    spec: {
      provider: 'string',
      ...each('boolean', 'enable joinFederation externalKubeAPIEnabled'),
      connection: {
        ...strings(
          'type kubeconfig token kubernetesAPIEndpoint kubesphereAPIEndpoint externalKubernetesAPIEndpoint',
        ),
        ...each('integer', 'kubernetesAPIServerPort kubesphereAPIServerPort'),
      },
    },
  },
  'alerting.kubesphere.io/RuleGroup': ruleGroup({
    workload: { ...strings('kind! comparator!'), 'names!': ['string'], 'metricThreshold!': WORKLOAD_METRICS },
  }),
  'alerting.kubesphere.io/ClusterRuleGroup': ruleGroup({
    node: { 'comparator!': 'string', 'names!': ['string'], 'metricThreshold!': NODE_METRICS },
  }),
  'alerting.kubesphere.io/GlobalRuleGroup': ruleGroup(
    {
      workload: {
        ...strings('kind! comparator!'),
        'names!': [{ ...strings('cluster! namespace!'), 'names!': ['string'] }],
        metricThreshold: WORKLOAD_METRICS,
      },
      node: {
        'comparator!': 'string',
        'names!': [{ 'cluster!': 'string', 'names!': ['string'] }],
        metricThreshold: NODE_METRICS,
      },
    },
    each(RULE_SELECTOR, 'clusterSelector namespaceSelector'),
  ),
};

function kubefedKinds(version: KubeFedVersion): Record<string, FieldShapes> {
  const { proxyUrl, concurrency, cacheSyncTimeout } = VERSION_RULES[version];
  const reconciles: FieldShapes = concurrency ? { maxConcurrentReconciles: 'integer' } : {};
  return {
    'core.kubefed.io/FederatedTypeConfig': {
      'spec!': {
        ...strings('propagation! statusCollection'),
        ...each(strings('group version! kind! pluralName! scope!'), 'targetType! federatedType! statusType'),
      },
    },
    'core.kubefed.io/KubeFedCluster': {
      'spec!': {
        ...strings(`apiEndpoint! caBundle${proxyUrl ? ' proxyURL' : ''}`),
        'secretRef!': strings('name!'),
        disabledTLSValidations: ['string'],
      },
    },
    'core.kubefed.io/KubeFedConfig': {
      'spec!': {
        'scope!': 'string',
        controllerDuration: strings(
          `availableDelay unavailableDelay${cacheSyncTimeout ? ' cacheSyncTimeout' : ''}`,
        ),
        leaderElect: strings('leaseDuration renewDeadline retryPeriod resourceLock'),
        featureGates: [strings('name! configuration!')],
        clusterHealthCheck: {
          ...strings('period timeout'),
          ...each('integer', 'failureThreshold successThreshold'),
        },
        syncController: { adoptResources: 'string', ...reconciles },
        ...(concurrency && { statusController: reconciles }),
      },
    },
  };
}

/** The shape of a whole object. A controller writes the `status`, so it is not described. */
export function shapeOf(group: string, kind: string, kubefedVersion: KubeFedVersion): FieldShapes {
  const key = `${group}/${kind}`;
  const fields =
    OTHER_KINDS[key] ?? (group === 'core.kubefed.io' ? kubefedKinds(kubefedVersion)[key] : undefined);
  return { ...each('any', 'apiVersion kind status'), metadata: METADATA, ...(fields ?? { '*': 'any' }) };
}
