// A short notation for the fields that a kind has, and the built-in kinds that the webhooks judge or read.

export type ScalarShape = 'string' | 'integer' | 'number' | 'boolean' | 'int-or-string' | 'quantity' | 'any';

/** A key that ends in `!` is required, and the key `*` stands for every key of a map. */
export interface FieldShapes {
  readonly [key: string]: Shape;
}

/** A Set holds the allowed strings, and a list of one shape describes a list's items. */
export type Shape = ScalarShape | ReadonlySet<string> | readonly [Shape] | FieldShapes;

export const each = (shape: Shape, names: string): FieldShapes =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, shape]));
export const strings = (names: string): FieldShapes => each('string', names);
export const STRING_MAP = { '*': 'string' } as const;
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

export const QUOTA_SPEC: FieldShapes = {
  hard: QUANTITIES,
  scopes: ['string'],
  scopeSelector: { matchExpressions: [{ ...strings('operator! scopeName!'), values: ['string'] }] },
};

export const CORE_SHAPES = new Map<string, FieldShapes>([
  ['Pod', { 'spec!': POD_SPEC }],
  ['PersistentVolumeClaim', { 'spec!': PVC_SPEC }],
  ['ResourceQuota', { spec: QUOTA_SPEC }],
]);
