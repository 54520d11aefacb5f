import type { KubeObject } from '../k8s/resource.js';

/** Where an informer keeps what it needs of each object. */
export interface Store<T> {
  /** Starts a fresh copy, which is fed one object at a time and replaces the old copy on `commit`. */
  rebuild(): { add(object: T): void; commit(): void };
  put(object: T): void;
  remove(object: T): void;
}

/** A store that keeps, for each object, only what `project` takes from it. */
export class MapStore<T extends KubeObject, Kept = T> implements Store<T> {
  // Objects are grouped by namespace, so that reading one namespace costs nothing for the others.
  private namespaces = new Map<string | undefined, Map<string, Kept>>();

  constructor(private readonly project: (object: T) => Kept) {}

  get size(): number {
    return [...this.namespaces.values()].reduce((sum, { size }) => sum + size, 0);
  }

  get(name: string, namespace?: string): Kept | undefined {
    return this.namespaces.get(namespace)?.get(name);
  }

  /** The objects of one namespace, or else all of them. */
  values(namespace?: string): Kept[] {
    const groups = namespace === undefined ? [...this.namespaces.values()] : [this.namespaces.get(namespace)];
    return groups.flatMap((objects) => [...(objects?.values() ?? [])]);
  }

  rebuild(): ReturnType<Store<T>['rebuild']> {
    const next = new MapStore(this.project);
    return { add: (object) => next.put(object), commit: () => (this.namespaces = next.namespaces) };
  }

  put(object: T): void {
    const { name, namespace } = object.metadata;
    const objects = this.namespaces.get(namespace) ?? new Map<string, Kept>();
    this.namespaces.set(namespace, objects.set(name, this.project(object)));
  }

  remove({ metadata: { name, namespace } }: T): void {
    const objects = this.namespaces.get(namespace);
    if (objects?.delete(name) && !objects.size) this.namespaces.delete(namespace);
  }
}
