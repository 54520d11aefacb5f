import type { CacheStatus } from '../../kube/mirror.js';
import type { ClusterView, ObjectReader } from '../../webhooks/cluster-view.js';
import type { Family } from '../../webhooks/families.js';
import type { KubeFedVersion } from '../../webhooks/kubefed/versions.js';
import type { EmailMatch } from '../../webhooks/users/directory.js';
import { LiveKubeFedVersion } from './kubefed-version.js';
import { liveObjects } from './objects.js';
import type { LiveContext, LivePart } from './part.js';
import { LiveQuotas } from './quotas/ledger.js';
import { LiveUsers } from './users/live-users.js';

export interface LiveSettings {
  readonly emailMatch: EmailMatch;
  /** Found out from the cluster unless given. */
  readonly kubefedVersion?: KubeFedVersion;
}

/** A real cluster, followed only as far as the families in use need. */
export class LiveCluster implements ClusterView {
  readonly objects: ObjectReader;
  readonly users: LiveUsers;
  readonly quotas: LiveQuotas;
  private readonly kubefed: LiveKubeFedVersion;
  private readonly parts: ReadonlyMap<Family, LivePart>;

  constructor(context: LiveContext, settings: LiveSettings) {
    this.objects = liveObjects(context.client);
    this.users = new LiveUsers(context, settings.emailMatch);
    this.quotas = new LiveQuotas(context);
    this.kubefed = new LiveKubeFedVersion(context, settings.kubefedVersion);
    this.parts = new Map<Family, LivePart>([
      ['users', this.users],
      ['kubefed', this.kubefed],
      ['quota', this.quotas],
    ]);
  }

  /** Follows what these families need, and nothing else. */
  follow(families: readonly Family[]): void {
    for (const [family, part] of this.parts) part.setActive(families.includes(family));
  }

  /** Says where KubeFed's own webhook is installed, as far as its registrations show. */
  lookForKubeFedIn(namespaces: readonly string[]): void {
    this.kubefed.lookIn(namespaces);
  }

  kubefedVersion(): KubeFedVersion {
    return this.kubefed.current;
  }

  caches(): CacheStatus[] {
    return [...this.parts.values()].flatMap((part) => part.caches());
  }
}
