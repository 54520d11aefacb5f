import { CRD, DEPLOYMENT } from '../../../k8s/builtin-resources.js';
import { qualifiedName } from '../../../k8s/resource.js';
import { hasStatus } from '../../../kube-client/api-error.js';
import type { KubeClient } from '../../../kube-client/client.js';
import {
  clueFromCrd,
  clueFromDeployment,
  type VersionClue,
  type ConfigCrd,
  type KubeFedDeployment,
} from '../version-clues.js';
import { DEFAULT_KUBEFED_VERSION } from '../versions.js';
import { KUBEFED_WEBHOOK } from '../../original-servers.js';
import { KUBEFED_CONFIG } from '../resources.js';

export interface DetectedVersion extends VersionClue {
  /** The object that showed the version. It is absent if the version is the default. */
  readonly source?: string;
}

interface VersionSource {
  readonly id: string;
  read(): Promise<VersionClue | undefined>;
}

export interface VersionSearch {
  readonly namespaces: readonly string[];
  readonly previous: DetectedVersion | undefined;
  readonly signal: AbortSignal;
}

/** The most reliable source comes first. */
function sourcesOf(client: KubeClient, { namespaces, signal }: VersionSearch): VersionSource[] {
  const deployments = namespaces.map((namespace) => ({
    id: `Deployment ${namespace}/${KUBEFED_WEBHOOK.name}`,
    read: () =>
      client
        .get<KubeFedDeployment>(DEPLOYMENT, KUBEFED_WEBHOOK.name, namespace, { signal })
        .then((deployment) => deployment && clueFromDeployment(deployment)),
  }));
  const crd = {
    id: 'the KubeFedConfig CRD',
    read: () =>
      client
        .get<ConfigCrd>(CRD, qualifiedName(KUBEFED_CONFIG), undefined, { signal })
        .then((found) => found && clueFromCrd(found)),
  };
  return [...deployments, crd];
}

/** Asks each source in turn. Throws on any failure but a 403, since a later source could give a wrong version. */
export async function detectKubeFed(client: KubeClient, search: VersionSearch): Promise<DetectedVersion> {
  const forbidden: string[] = [];
  for (const source of sourcesOf(client, search)) {
    try {
      const clue = await source.read();
      if (clue) return { ...clue, source: source.id };
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      // An API server that has just started refuses everyone until it has read its RBAC rules.
      if (search.previous?.source === source.id) return search.previous;
      forbidden.push(source.id);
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
