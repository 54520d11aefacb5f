import type { KubeObject } from '../k8s/resource.js';
import type { Store } from './informer.js';

function keyOf(name: string, namespace = ''): string {
  return `${namespace}/${name}`;
}

/** A store that keeps, for each object, only what `project` takes from it. */
export class MapStore<T extends KubeObject, Kept = T> implements Store<T> {
  private items = new Map<string, Kept>();

  constructor(private readonly project: (object: T) => Kept) {}

  get size(): number {
    return this.items.size;
  }

  get(name: string, namespace?: string): Kept | undefined {
    return this.items.get(keyOf(name, namespace));
  }

  values(): Kept[] {
    return [...this.items.values()];
  }

  rebuild(): ReturnType<Store<T>['rebuild']> {
    const next = new MapStore(this.project);
    return { add: (object) => next.put(object), commit: () => (this.items = next.items) };
  }

  put(object: T): void {
    this.items.set(keyOf(object.metadata.name, object.metadata.namespace), this.project(object));
  }

  remove(object: T): void {
    this.items.delete(keyOf(object.metadata.name, object.metadata.namespace));
  }
}
