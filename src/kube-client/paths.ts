import { apiVersionOf, type ResourceType } from '../k8s/resource.js';

export type Query = Record<string, string | number | boolean | undefined>;

interface Location {
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

export function resourcePath(type: ResourceType, { namespace, name, subresource }: Location = {}): string {
  // Names come from unauthenticated callers. One that is empty, `.` or `..`, or has `/` or `%`, changes the path.
  for (const segment of [name, namespace || undefined]) {
    if (segment !== undefined && /^\.{0,2}$|[/%]/.test(segment)) {
      throw new Error(`${JSON.stringify(segment.slice(0, 100))} cannot be the name of an object`);
    }
  }
  const scope = type.namespaced && namespace ? ['namespaces', namespace] : [];
  const segments = [...scope, type.plural, name, subresource].filter((segment) => segment !== undefined);
  return `/${type.group ? 'apis' : 'api'}/${apiVersionOf(type)}/${segments.map(encodeURIComponent).join('/')}`;
}

export function withQuery(path: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
  return search.size ? `${path}?${search.toString()}` : path;
}
