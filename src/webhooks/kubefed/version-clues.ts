// Reads KubeFed's version from its Deployment or its CRD.
import type { Crd, Workload } from '../../k8s/resource.js';
import { KUBEFED_CONFIG } from './resources.js';
import { parseKubeFedVersion, type KubeFedVersion } from './versions.js';

const CHART_CONTAINER = 'admission-webhook';

export interface VersionClue {
  readonly version: KubeFedVersion;
  /** Completes "KubeFed 0.8, since ...". */
  readonly reason: string;
}

/** Skips sidecars, whose tags may look like versions of KubeFed. */
function webhookImage(deployment: Workload): string | undefined {
  const containers = deployment.spec?.template?.spec?.containers ?? [];
  if (containers.length === 1) return containers[0]?.image;
  const webhook =
    containers.find(({ name }) => name === CHART_CONTAINER) ??
    containers.find(({ image }) => image?.includes('kubefed'));
  return webhook?.image;
}

export function clueFromDeployment(deployment?: Workload): VersionClue | undefined {
  if (!deployment) return undefined;
  const image = webhookImage(deployment) ?? '';
  const [reference = ''] = image.split('@', 1);
  // A colon before the last slash belongs to the registry's port.
  const colon = reference.indexOf(':', reference.lastIndexOf('/'));
  // Our own image, put into KubeFed's chart, carries our version.
  if (colon < 0 || reference.slice(0, colon).includes('ks-admission')) return undefined;
  const version = parseKubeFedVersion(reference.slice(colon + 1));
  const { namespace, name } = deployment.metadata;
  return version && { version, reason: `Deployment ${namespace}/${name} runs ${image}` };
}

/** The fields tell only three ranges of versions apart. Each range is read as its newest member. */
export function clueFromCrd(crd?: Crd): VersionClue | undefined {
  const served = crd?.spec?.versions?.find(({ name }) => name === KUBEFED_CONFIG.version);
  const fields = served?.schema?.openAPIV3Schema?.properties?.spec?.properties;
  if (!fields?.controllerDuration) return undefined;
  if (fields.controllerDuration.properties?.cacheSyncTimeout) {
    return { version: '0.10', reason: 'the KubeFedConfig CRD has cacheSyncTimeout, as in 0.9 and 0.10' };
  }
  if (fields.statusController) {
    return { version: '0.8', reason: 'the KubeFedConfig CRD has statusController and no cacheSyncTimeout' };
  }
  return {
    version: '0.7',
    reason:
      'the KubeFedConfig CRD has no statusController (if KubeFed is older than 0.7, set --kubefed-version)',
  };
}
