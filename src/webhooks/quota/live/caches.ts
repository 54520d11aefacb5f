import { NAMESPACE, NATIVE_QUOTA } from '../../../k8s/builtin-resources.js';
import type { KubeObject } from '../../../k8s/resource.js';
import { MapStore } from '../../../kube-client/map-store.js';
import { Informer, type Store } from '../../../kube-client/informer.js';
import { readNativeQuota, readWorkspaceQuota, selects } from '../quota.js';
import type { Quota } from '../quota.js';
import { WORKSPACE_QUOTA } from '../resources.js';
import type { LiveContext } from '../../live/part.js';
import type { Coverage } from './coverage.js';

// A healthy informer proves itself every 10 s.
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
  readonly informers: readonly Informer[];
  private readonly labels = new MapStore(({ metadata }) => metadata.labels ?? {});
  private readonly workspace = new MapStore(readWorkspaceQuota);
  private readonly native = new NativeQuotaStore();

  constructor({ client, log }: LiveContext) {
    this.informers = [
      new Informer(client, { type: NAMESPACE, store: this.labels, log }),
      new Informer(client, { type: WORKSPACE_QUOTA, store: this.workspace, log }),
      new Informer(client, { type: NATIVE_QUOTA, store: this.native, log }),
    ];
    for (const informer of this.informers) informer.start();
  }

  /** The cluster has no workspace quota, by caches that are known to be following it. */
  get surelyUnused(): boolean {
    return (
      !this.workspace.size && this.informers.every((each) => !each.failure && each.ageMs < CURRENT_FOR_MS)
    );
  }

  /** Undefined when the caches cannot tell. */
  coverageOf(namespace: string): Coverage | undefined {
    if (!this.informers.every((informer) => informer.synced)) return undefined;
    // With no workspace quota, the labels of a namespace too new for the cache decide nothing.
    const labels = this.labels.get(namespace) ?? (this.workspace.size ? undefined : {});
    if (!labels) return undefined;
    const workspace = this.workspace.values().filter((quota) => selects(quota, labels));
    return { labels, workspace, native: this.native.in(namespace) };
  }

  stop(): void {
    for (const informer of this.informers) informer.stop();
  }
}
