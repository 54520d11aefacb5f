import { parseApiVersion, type ResourceType } from '../../../k8s/resource.js';
import { hasStatus } from '../../../kube-client/api-error.js';
import type { KubeClient } from '../../../kube-client/client.js';

interface Listed {
  readonly name: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

/** Finds a kind's resource, since a team's cases may hold any kind. */
export class Discovery {
  private readonly listings = new Map<string, readonly Listed[]>();

  constructor(private readonly client: KubeClient) {}

  /** Undefined when the cluster has no such kind. */
  async typeOf(apiVersion: string, kind: string): Promise<ResourceType | undefined> {
    const listing = this.listings.get(apiVersion) ?? (await this.list(apiVersion));
    this.listings.set(apiVersion, listing);
    const found = listing.find((each) => each.kind === kind && !each.name.includes('/'));
    return (
      found && { ...parseApiVersion(apiVersion), kind, plural: found.name, namespaced: found.namespaced }
    );
  }

  private async list(apiVersion: string): Promise<readonly Listed[]> {
    if (!/^([a-z\d][a-z\d.-]*\/)?[a-z\d]+$/.test(apiVersion)) return [];
    const path = `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
    try {
      return (await this.client.request<{ resources?: Listed[] }>('GET', path)).resources ?? [];
    } catch (error) {
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  }
}
