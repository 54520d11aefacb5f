import { CRD, DEPLOYMENT, qualifiedName } from '../../../k8s/resource.js';
import { hasStatus, type KubeClient } from '../../../kube-client/client.js';
import { KUBEFED_WEBHOOK } from '../../family.js';
import { KUBEFED_CONFIG } from '../resources.js';
import { clueFromCrd, clueFromDeployment, type VersionClue } from '../version-clues.js';
import { DEFAULT_KUBEFED_VERSION } from '../versions.js';

export interface DetectedVersion extends VersionClue {
  /** What showed the version. It is absent if the version is the default. */
  readonly source?: string;
}

interface VersionSearch {
  readonly namespaces: readonly string[];
  readonly previous?: DetectedVersion;
  readonly signal?: AbortSignal;
}

/**
 * Reads KubeFed's Deployment in each namespace, and then the CRD, which tells less. It throws on any failure
 * but a 403, since a later source could give a wrong version.
 */
export async function detectKubeFed(client: KubeClient, search: VersionSearch): Promise<DetectedVersion> {
  const { namespaces, previous, signal } = search;
  const { name } = KUBEFED_WEBHOOK;
  const deployments = namespaces.map((namespace) => ({
    source: `Deployment ${namespace}/${name}`,
    read: () => client.get(DEPLOYMENT, name, namespace, { signal }).then(clueFromDeployment),
  }));
  const crd = {
    source: 'the KubeFedConfig CRD',
    read: () => client.get(CRD, qualifiedName(KUBEFED_CONFIG), undefined, { signal }).then(clueFromCrd),
  };
  const forbidden: string[] = [];
  for (const { source, read } of [...deployments, crd]) {
    try {
      const clue = await read();
      if (clue) return { ...clue, source };
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      // An API server that has just started refuses everyone until it has read its RBAC rules.
      if (previous?.source === source) return previous;
      forbidden.push(source);
    }
  }
  const cause = forbidden.length
    ? `RBAC does not allow reading ${forbidden.join(' or ')}`
    : 'no Deployment or CRD shows a version';
  return {
    version: DEFAULT_KUBEFED_VERSION,
    reason: `${cause} (for another version, set --kubefed-version)`,
  };
}
