export const KUBEFED_VERSIONS = ['0.3', '0.4', '0.5', '0.6', '0.7', '0.8', '0.9', '0.9.2', '0.10'] as const;
export type KubeFedVersion = (typeof KUBEFED_VERSIONS)[number];

/** What KubeSphere 3.2 to 3.4 ship. */
export const DEFAULT_KUBEFED_VERSION: KubeFedVersion = '0.8';

/** Reads `0.8`, `0.8.1` or `v0.9.2-rc1` as the version whose rules apply. */
export function parseKubeFedVersion(text: string): KubeFedVersion | undefined {
  const [, minor, patch = '0'] = /^v?(0\.\d+)(?:\.(\d+))?(?:[-+].*)?$/.exec(text) ?? [];
  if (minor === '0.9' && Number(patch) >= 2) return '0.9.2';
  return KUBEFED_VERSIONS.find((version) => version === minor);
}
