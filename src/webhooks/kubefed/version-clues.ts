// Reads KubeFed's version from its Deployment or its CRD.
import type { KubeObject } from '../../k8s/resource.js';
import { KUBEFED_CONFIG } from './resources.js';
import { parseKubeFedVersion, type KubeFedVersion } from './versions.js';

const CHART_CONTAINER = 'admission-webhook';

interface KubeFedDeployment extends KubeObject {
  spec?: { template?: { spec?: { containers?: { name: string; image?: string }[] } } };
}

interface CrdSchema {
  properties?: Record<string, CrdSchema | undefined>;
}

interface ConfigCrd extends KubeObject {
  spec?: { versions?: { name: string; schema?: { openAPIV3Schema?: CrdSchema } }[] };
}

export interface VersionClue {
  readonly version: KubeFedVersion;
  /** Completes "KubeFed 0.8, since ...". */
  readonly reason: string;
}

/** Skips sidecars, whose tags may look like versions of KubeFed. */
function webhookImage(deployment: KubeFedDeployment): string | undefined {
  const containers = deployment.spec?.template?.spec?.containers ?? [];
  if (containers.length === 1) return containers[0]?.image;
  const webhook =
    containers.find(({ name }) => name === CHART_CONTAINER) ??
    containers.find(({ image }) => image?.includes('kubefed'));
  return webhook?.image;
}

export function clueFromDeployment(deployment: KubeFedDeployment): VersionClue | undefined {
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
export function clueFromCrd(crd: ConfigCrd): VersionClue | undefined {
  const served = crd.spec?.versions?.find(({ name }) => name === KUBEFED_CONFIG.version);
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
