import { NAMESPACE, NATIVE_QUOTA } from '../../../k8s/builtin-resources.js';
import type { ObjectReader } from '../../cluster-view.js';
import { readNativeQuota, readWorkspaceQuota, selects } from '../quota.js';
import type { Labels, Quota, WorkspaceQuota } from '../quota.js';
import { WORKSPACE_QUOTA } from '../resources.js';
import { SharedReads } from './shared-reads.js';

/** The quotas that cover one namespace. */
export interface Coverage {
  readonly labels: Labels;
  readonly workspace: readonly WorkspaceQuota[];
  readonly native: readonly Quota[];
}

/** Coverage from the API server itself. The Pods of a burst share their reads. */
export class LiveCoverage {
  private readonly workspaceQuotas = new SharedReads(async () =>
    (await this.objects.list(WORKSPACE_QUOTA)).map(readWorkspaceQuota),
  );

  private readonly namespaces = new SharedReads(async (name) => {
    const [namespace, native] = await Promise.all([
      this.objects.get(NAMESPACE, name),
      this.objects.list(NATIVE_QUOTA, name),
    ]);
    if (!namespace) throw new Error(`namespaces "${name}" not found`);
    return { labels: namespace.metadata.labels ?? {}, native: native.map(readNativeQuota) };
  });

  constructor(private readonly objects: ObjectReader) {}

  async of(namespace: string): Promise<Coverage> {
    const [{ labels, native }, all] = await Promise.all([
      this.namespaces.read(namespace),
      this.workspaceQuotas.read('all'),
    ]);
    return { labels, native, workspace: all.filter((quota) => selects(quota, labels)) };
  }
}
