import memoize from 'memoize';
import type { Abortable } from '../../admission/request.js';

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

function rulesOf(version: KubeFedVersion): VersionRules {
  const since = (first: KubeFedVersion): boolean =>
    KUBEFED_VERSIONS.indexOf(version) >= KUBEFED_VERSIONS.indexOf(first);
  // Two gates were turned off in 0.5, and removed in 0.7.
  const retired = since('0.5') ? 'Disabled' : 'Enabled';
  const gatesBefore07 = {
    PushReconciler: 'Enabled',
    SchedulerPreferences: 'Enabled',
    CrossClusterServiceDiscovery: retired,
    FederatedIngress: retired,
    ...(since('0.6') && { RawResourceStatusCollection: 'Disabled' as const }),
  } as const;
  return {
    gates: since('0.7')
      ? {
          PushReconciler: 'Enabled',
          RawResourceStatusCollection: 'Disabled',
          SchedulerPreferences: 'Enabled',
        }
      : gatesBefore07,
    conditionTypes: ['Ready', 'Offline', ...(since('0.9.2') ? ['ConfigMalformed'] : [])],
    proxyUrl: since('0.7'),
    concurrency: since('0.8'),
    cacheSyncTimeout: since('0.9'),
  };
}

export const VERSION_RULES = Object.fromEntries(
  KUBEFED_VERSIONS.map((version) => [version, rulesOf(version)]),
) as Record<KubeFedVersion, VersionRules>;

/** Builds something from a version's rules on first use, and keeps it. */
export function perVersion<T>(build: (rules: VersionRules) => T): (version: KubeFedVersion) => T {
  return memoize((version) => build(VERSION_RULES[version]));
}
