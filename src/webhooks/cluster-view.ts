import type { KubeObject, ResourceType } from '../formats/resource.js';
import type { KubeFedVersion } from './kubefed/versions.js';
import type { QuotaLedger } from './quota/ledger.js';
import type { UserDirectory } from './users/directory.js';

/** Reads that are current at the moment of the call. Lists come in name order; an absent CRD lists nothing. */
export interface ObjectReader {
  list(type: ResourceType, namespace?: string): Promise<KubeObject[]>;
  get(type: ResourceType, name: string, namespace?: string): Promise<KubeObject | undefined>;
}

/** All that a webhook may know of the cluster, whether that is a live one or a set of files. */
export interface ClusterView {
  readonly objects: ObjectReader;
  readonly users: UserDirectory;
  readonly quotas: QuotaLedger;
  kubefedVersion(): KubeFedVersion;
}
