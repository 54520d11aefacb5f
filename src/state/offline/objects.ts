import { apiVersionOf, type KubeObject, type ResourceType } from '../../formats/resource.js';
import type { ObjectReader } from '../../webhooks/cluster-view.js';

const typeKey = (apiVersion?: string, kind?: string): string => `${apiVersion} ${kind}`;
const objectKey = (name: string, namespace = ''): string => `${namespace}/${name}`;

/** Objects held in memory, which stand for a cluster. */
export class OfflineObjects implements ObjectReader {
  private readonly byType = new Map<string, Map<string, KubeObject>>();

  put(object: KubeObject): void {
    const key = typeKey(object.apiVersion, object.kind);
    const objects = this.byType.get(key) ?? new Map<string, KubeObject>();
    this.byType.set(key, objects.set(objectKey(object.metadata.name, object.metadata.namespace), object));
  }

  list(type: ResourceType, namespace?: string): Promise<KubeObject[]> {
    const objects = [...(this.ofType(type)?.values() ?? [])]
      .filter(({ metadata }) => namespace === undefined || metadata.namespace === namespace)
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    return Promise.resolve(objects);
  }

  get(type: ResourceType, name: string, namespace?: string): Promise<KubeObject | undefined> {
    return Promise.resolve(this.ofType(type)?.get(objectKey(name, namespace)));
  }

  private ofType(type: ResourceType): Map<string, KubeObject> | undefined {
    return this.byType.get(typeKey(apiVersionOf(type), type.kind));
  }
}
