import { NAMESPACE, NATIVE_QUOTA } from '../../../k8s/resource.js';
import { Informer } from '../../../kube-client/informer.js';
import { MapStore } from '../../../kube-client/store.js';
import type { LiveContext } from '../../live/part.js';
import {
  readNativeQuota,
  readWorkspaceQuota,
  selects,
  WORKSPACE_QUOTA,
  type NamespaceLabels,
  type Quota,
  type WorkspaceQuota,
} from '../quota.js';

/** The quotas that cover one namespace. */
export interface CoveringQuotas {
  readonly labels: NamespaceLabels;
  readonly workspace: readonly WorkspaceQuota[];
  readonly native: readonly Quota[];
}

// A healthy informer is about 10 s old at most.
const CURRENT_FOR_MS = 15_000;

/** Namespaces and both kinds of quota, watched from construction until `stop`. */
export class QuotaCaches {
  readonly informers: readonly Informer[];
  private readonly labels = new MapStore(({ metadata }) => metadata.labels ?? {});
  private readonly workspace = new MapStore(readWorkspaceQuota);
  private readonly native = new MapStore(readNativeQuota);

  constructor({ client, log }: LiveContext) {
    this.informers = [
      new Informer(client, { type: NAMESPACE, store: this.labels, log }),
      new Informer(client, { type: WORKSPACE_QUOTA, store: this.workspace, log }),
      new Informer(client, { type: NATIVE_QUOTA, store: this.native, log }),
    ];
    for (const informer of this.informers) informer.start();
  }

  get areCurrent(): boolean {
    return this.informers.every(({ failure, ageMs }) => !failure && ageMs < CURRENT_FOR_MS);
  }

  get hasWorkspaceQuotas(): boolean {
    return this.workspace.size > 0;
  }

  selecting(labels: NamespaceLabels): WorkspaceQuota[] {
    return this.workspace.values().filter((quota) => selects(quota, labels));
  }

  /** Returns undefined if the caches cannot tell. */
  covering(namespace: string): CoveringQuotas | undefined {
    if (!this.informers.every((informer) => informer.synced)) return undefined;
    // With no workspace quota, the labels of a namespace that is too new for the cache decide nothing.
    const labels = this.labels.get(namespace) ?? (this.hasWorkspaceQuotas ? undefined : {});
    return labels && { labels, workspace: this.selecting(labels), native: this.native.values(namespace) };
  }

  stop(): void {
    for (const informer of this.informers) informer.stop();
  }
}
