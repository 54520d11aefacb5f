import { NAMESPACE, NATIVE_QUOTA } from '../../../formats/builtin-resources.js';
import type { KubeObject } from '../../../formats/resource.js';
import { MapStore } from '../../../kube/map-store.js';
import { Mirror, type Store } from '../../../kube/mirror.js';
import { readNativeQuota, readWorkspaceQuota, selects } from '../../../webhooks/quota/quota.js';
import type { Quota } from '../../../webhooks/quota/quota.js';
import { WORKSPACE_QUOTA } from '../../../webhooks/resources.js';
import type { LiveContext } from '../part.js';
import type { Coverage } from './coverage.js';

// A healthy mirror proves itself every 10 s.
const CURRENT_FOR_MS = 15_000;

/** Native quotas by namespace, so that a Pod does not pay for those of other namespaces. */
class NativeQuotaStore implements Store<KubeObject> {
  private byNamespace = new Map<string | undefined, Map<string, Quota>>();

  in(namespace: string): Quota[] {
    return [...(this.byNamespace.get(namespace)?.values() ?? [])];
  }

  rebuild(): ReturnType<Store<KubeObject>['rebuild']> {
    const next = new NativeQuotaStore();
    return { add: (object) => next.put(object), commit: () => (this.byNamespace = next.byNamespace) };
  }

  put(object: KubeObject): void {
    const { name, namespace } = object.metadata;
    const quotas = this.byNamespace.get(namespace) ?? new Map<string, Quota>();
    this.byNamespace.set(namespace, quotas.set(name, readNativeQuota(object)));
  }

  remove({ metadata: { name, namespace } }: KubeObject): void {
    const quotas = this.byNamespace.get(namespace);
    quotas?.delete(name);
    if (!quotas?.size) this.byNamespace.delete(namespace);
  }
}

/** Namespaces and both kinds of quota, watched from construction until `stop`. */
export class QuotaCaches {
  readonly mirrors: readonly Mirror[];
  private readonly labels = new MapStore(({ metadata }) => metadata.labels ?? {});
  private readonly workspace = new MapStore(readWorkspaceQuota);
  private readonly native = new NativeQuotaStore();

  constructor({ client, log }: LiveContext) {
    this.mirrors = [
      new Mirror(client, { type: NAMESPACE, store: this.labels, log }),
      new Mirror(client, { type: WORKSPACE_QUOTA, store: this.workspace, log }),
      new Mirror(client, { type: NATIVE_QUOTA, store: this.native, log }),
    ];
    for (const mirror of this.mirrors) mirror.start();
  }

  /** The cluster has no workspace quota, by caches that are known to be following it. */
  get surelyUnused(): boolean {
    return !this.workspace.size && this.mirrors.every((each) => !each.failure && each.ageMs < CURRENT_FOR_MS);
  }

  /** Undefined when the caches cannot tell. */
  coverageOf(namespace: string): Coverage | undefined {
    if (!this.mirrors.every((mirror) => mirror.synced)) return undefined;
    // With no workspace quota, the labels of a namespace too new for the cache decide nothing.
    const labels = this.labels.get(namespace) ?? (this.workspace.size ? undefined : {});
    if (!labels) return undefined;
    const workspace = this.workspace.values().filter((quota) => selects(quota, labels));
    return { labels, workspace, native: this.native.in(namespace) };
  }

  stop(): void {
    for (const mirror of this.mirrors) mirror.stop();
  }
}
