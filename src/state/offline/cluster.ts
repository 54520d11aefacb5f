import type { KubeObject } from '../../formats/resource.js';
import type { ClusterView } from '../../webhooks/cluster-view.js';
import { DEFAULT_KUBEFED_VERSION, type KubeFedVersion } from '../../webhooks/kubefed/versions.js';
import type { EmailMatch } from '../../webhooks/users/directory.js';
import { OfflineObjects } from './objects.js';
import { OfflineQuotas } from './quotas.js';
import { OfflineUsers } from './users.js';

export interface OfflineSettings {
  readonly kubefedVersion?: KubeFedVersion;
  readonly emailMatch?: EmailMatch;
}

/** A cluster that is only a set of objects in memory. */
export class OfflineCluster implements ClusterView {
  readonly objects = new OfflineObjects();
  readonly quotas = new OfflineQuotas(this.objects);
  readonly users: OfflineUsers;

  constructor(
    existing: Iterable<KubeObject>,
    private readonly settings: OfflineSettings = {},
  ) {
    this.users = new OfflineUsers(settings.emailMatch ?? 'exact');
    for (const object of existing) this.put(object);
  }

  /** Stores an object, in place of any with its kind, namespace and name. */
  put(object: KubeObject): void {
    this.objects.put(object);
    this.users.put(object);
  }

  kubefedVersion(): KubeFedVersion {
    return this.settings.kubefedVersion ?? DEFAULT_KUBEFED_VERSION;
  }
}
