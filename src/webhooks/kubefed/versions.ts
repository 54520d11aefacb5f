import type { Abortable } from '../cluster-view.js';

export const KUBEFED_VERSIONS = ['0.3', '0.4', '0.5', '0.6', '0.7', '0.8', '0.9', '0.9.2', '0.10'] as const;
export type KubeFedVersion = (typeof KUBEFED_VERSIONS)[number];

export interface KubeFedVersionState {
  readonly current: KubeFedVersion;
  /** Reads the version again if it is older than `maxAgeMs`. Returns undefined if there is nothing to wait for. */
  refresh?(request: Abortable, maxAgeMs: number): Promise<void> | undefined;
}

/** What KubeSphere 3.2 to 3.4 ship. */
export const DEFAULT_KUBEFED_VERSION: KubeFedVersion = '0.8';

/** Reads `0.8`, `0.8.1` or `v0.9.2-rc1` as the version whose rules apply. */
export function parseKubeFedVersion(text: string): KubeFedVersion | undefined {
  const [, minor, patch = '0'] = /^v?(0\.\d+)(?:\.(\d+))?(?:[-+].*)?$/.exec(text) ?? [];
  if (minor === '0.9' && Number(patch) >= 2) return '0.9.2';
  return KUBEFED_VERSIONS.find((version) => version === minor);
}

/** All that differs between versions. */
export interface VersionRules {
  /** Each known gate with its default, in the order in which an error lists them. */
  readonly gates: Readonly<Record<string, 'Enabled' | 'Disabled'>>;
  readonly conditionTypes: readonly string[];
  /** KubeFedCluster has `spec.proxyURL`. */
  readonly proxyUrl: boolean;
  /** KubeFedConfig has `syncController.maxConcurrentReconciles` and `statusController`. */
  readonly concurrency: boolean;
  /** KubeFedConfig has `controllerDuration.cacheSyncTimeout`. */
  readonly cacheSyncTimeout: boolean;
}

const V0_3: VersionRules = {
  gates: {
    PushReconciler: 'Enabled',
    SchedulerPreferences: 'Enabled',
    CrossClusterServiceDiscovery: 'Enabled',
    FederatedIngress: 'Enabled',
  },
  conditionTypes: ['Ready', 'Offline'],
  proxyUrl: false,
  concurrency: false,
  cacheSyncTimeout: false,
};
const V0_5: VersionRules = {
  ...V0_3,
  gates: { ...V0_3.gates, CrossClusterServiceDiscovery: 'Disabled', FederatedIngress: 'Disabled' },
};
const V0_6: VersionRules = { ...V0_5, gates: { ...V0_5.gates, RawResourceStatusCollection: 'Disabled' } };
const V0_7: VersionRules = {
  ...V0_6,
  gates: {
    PushReconciler: 'Enabled',
    RawResourceStatusCollection: 'Disabled',
    SchedulerPreferences: 'Enabled',
  },
  proxyUrl: true,
};
const V0_8: VersionRules = { ...V0_7, concurrency: true };
const V0_9: VersionRules = { ...V0_8, cacheSyncTimeout: true };
const V0_9_2: VersionRules = { ...V0_9, conditionTypes: [...V0_9.conditionTypes, 'ConfigMalformed'] };

export const VERSION_RULES: Readonly<Record<KubeFedVersion, VersionRules>> = {
  '0.3': V0_3,
  '0.4': V0_3,
  '0.5': V0_5,
  '0.6': V0_6,
  '0.7': V0_7,
  '0.8': V0_8,
  '0.9': V0_9,
  '0.9.2': V0_9_2,
  '0.10': V0_9_2,
};

/** Builds something from a version's rules on first use, and keeps it. */
export function perVersion<T>(build: (rules: VersionRules) => T): (version: KubeFedVersion) => T {
  const built: Partial<Record<KubeFedVersion, T>> = {};
  return (version) => (built[version] ??= build(VERSION_RULES[version]));
}
