import { NAMESPACE, NATIVE_QUOTA, POD, VOLUME_CLAIM } from '../../k8s/builtin-resources.js';
import { diffLines } from '../../output/diff.js';
import { apiVersionOf, parseApiVersion, type KubeObject, type ResourceType } from '../../k8s/resource.js';
import type { RuleSettings } from '../../webhooks/cluster-view.js';
import { OfflineCluster } from '../../webhooks/offline/cluster.js';
import { FAMILY_NAMES, type FamilyName, webhooksOf } from '../../webhooks/index.js';
import { ACCESSOR } from '../../webhooks/storage/resources.js';
import { WORKSPACE_QUOTA } from '../../webhooks/quota/resources.js';
import type { Webhook } from '../../webhooks/family.js';
import { admit, patched, type Admission } from './admit.js';
import { inNamespace, typeOf, withCreateDefaults, withStoredStatus, type Resource } from './api-server.js';
import { applyOver, lastAppliedOf } from './apply-merge.js';

export interface ReviewSettings extends RuleSettings {
  readonly webhooks?: readonly FamilyName[];
  /** For objects that name none. */
  readonly namespace?: string;
  /** An update replaces the stored object, and is not merged into it. */
  readonly replace?: boolean;
}

export interface Review extends Admission {
  readonly verdict: 'admitted' | 'denied' | 'skipped';
  readonly operation: 'CREATE' | 'UPDATE';
  /** Where it was judged to be; undefined for a cluster-scoped object. */
  readonly namespace?: string;
  /** The manifest with the webhooks' defaults. After an update, the merged object. */
  readonly object: KubeObject;
  /** What defaulting changed. */
  readonly diff: readonly string[];
}

const QUOTA_NOT_COUNTED =
  'a new quota limits nothing until its controller has written its status; give it in --existing, with that status, to judge Pods by it';

/** Judges writes one after another. Each that is admitted is stored, for the later ones to meet. */
export class Reviewer {
  private readonly cluster: OfflineCluster;
  private readonly webhooks: readonly Webhook[];
  private readonly lastApplied = new Map<string, KubeObject>();
  private readonly namespaces = new Set<string>();
  private readonly storedTypes = new Set<ResourceType>();
  private generatedNames = 0;

  constructor(
    existing: Iterable<KubeObject>,
    private readonly settings: ReviewSettings = {},
  ) {
    this.cluster = new OfflineCluster([], settings);
    this.webhooks = webhooksOf(settings.webhooks ?? FAMILY_NAMES);
    for (const object of existing) {
      const type = typeOf(object);
      if (type) this.store(type, this.placed(type, object));
    }
  }

  async review(manifest: KubeObject): Promise<Review> {
    const type = typeOf(manifest);
    if (type) return this.write(type, manifest);
    const object = withoutEmptyName(manifest);
    const untouched = { namespace: manifest.metadata.namespace, object, patch: [], diff: [] };
    return { verdict: 'skipped', operation: 'CREATE', warnings: this.nearMisses(manifest), ...untouched };
  }

  /** A slip in the version, or in the kind's letter case, would else pass in silence. */
  private nearMisses({ apiVersion = '', kind = '' }: KubeObject): string[] {
    const { group } = parseApiVersion(apiVersion);
    const meant = this.webhooks.find(
      ({ resource }) => resource.group === group && resource.kind.toLowerCase() === kind.toLowerCase(),
    )?.resource;
    return meant
      ? [`the webhook judges ${apiVersionOf(meant)} ${meant.kind}, not ${apiVersion} ${kind}`]
      : [];
  }

  private async write(type: ResourceType, manifest: KubeObject): Promise<Review> {
    const placed = this.placed(type, manifest);
    const { name, namespace } = placed.metadata;
    const key = `${type.group}/${type.kind}/${namespace}/${name}`;
    const stored = await this.stored(type, name, namespace);
    const operation = stored ? 'UPDATE' : 'CREATE';
    const written = stored
      ? this.updated(stored, placed, key)
      : await withCreateDefaults(type, placed, this.cluster.objects);
    const object = withStoredStatus(type, written, stored);

    const notes = stored ? [] : this.doubts(type, namespace);
    const webhooks = this.webhooks.filter(
      (each) => each.resource === type && each.operations.includes(operation),
    );
    const admission = await admit(webhooks, { operation, object, oldObject: stored }, this.cluster);
    if (!admission.denial) {
      this.store(type, patched(object, admission.patch));
      this.lastApplied.set(key, placed);
    }

    const shown = stored ? object : withoutEmptyName(manifest);
    const result = patched(shown, admission.patch);
    return {
      ...admission,
      verdict: admission.denial ? 'denied' : webhooks.length ? 'admitted' : 'skipped',
      operation,
      namespace,
      warnings: [...admission.warnings, ...notes],
      object: result,
      diff: result === shown ? [] : diffLines(shown, result),
    };
  }

  /** With its namespace, and a name if it has only a `generateName`. */
  private placed(type: ResourceType, object: KubeObject): Resource {
    const placed = inNamespace(type, object, this.settings.namespace);
    if (placed.metadata.name) return placed;
    const { generateName = '' } = placed.metadata as { generateName?: string };
    const suffix = (++this.generatedNames).toString(36).padStart(5, '0');
    return { ...placed, metadata: { ...placed.metadata, name: generateName.slice(0, 58) + suffix } };
  }

  private async stored(type: ResourceType, name: string, namespace?: string): Promise<Resource | undefined> {
    // Offline, every namespace seems to exist.
    if (type === NAMESPACE && !this.namespaces.has(name)) return undefined;
    return this.cluster.objects.get(type, name, namespace);
  }

  private updated(stored: Resource, manifest: Resource, key: string): Resource {
    if (this.settings.replace) return manifest;
    return applyOver(stored, manifest, this.lastApplied.get(key) ?? lastAppliedOf(stored));
  }

  private store(type: ResourceType, object: Resource): void {
    this.storedTypes.add(type);
    if (type === NAMESPACE) this.namespaces.add(object.metadata.name);
    this.cluster.put(object);
  }

  /** Warnings for a create, where the files may say less than the cluster would. */
  private doubts(type: ResourceType, namespace = ''): string[] {
    if (type === WORKSPACE_QUOTA || type === NATIVE_QUOTA) return [QUOTA_NOT_COUNTED];
    const labelsMatter =
      (type === POD && this.storedTypes.has(WORKSPACE_QUOTA)) ||
      (type === VOLUME_CLAIM && this.storedTypes.has(ACCESSOR));
    if (!labelsMatter || this.namespaces.has(namespace)) return [];
    return [`namespace ${namespace} is in none of the files, so it counts as belonging to no workspace`];
  }
}

function withoutEmptyName(manifest: KubeObject): KubeObject {
  const { name, ...metadata } = manifest.metadata;
  return name ? manifest : ({ ...manifest, metadata } as KubeObject);
}
