// What the API server itself does to an object, as far as a webhook's verdict depends on it.
import { NAMESPACE, NATIVE_QUOTA, POD, VOLUME_CLAIM } from '../../k8s/builtin-resources.js';
import { isJsonObject, type JsonObject } from '../../k8s/json.js';
import { apiVersionOf, clusterScoped, type KubeObject, type ResourceType } from '../../k8s/resource.js';
import type { ObjectReader } from '../../webhooks/cluster-view.js';
import { CUSTOM_RESOURCES, WEBHOOKS } from '../../webhooks/index.js';
import { USER } from '../../webhooks/users/resources.js';

export type Resource = KubeObject & { spec?: unknown; status?: unknown };

const STORAGE_CLASS = clusterScoped('storage.k8s.io/v1', 'StorageClass', 'storageclasses');
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';

const TYPES = [
  NAMESPACE,
  NATIVE_QUOTA,
  STORAGE_CLASS,
  ...CUSTOM_RESOURCES,
  ...WEBHOOKS.map(({ resource }) => resource),
];

/** Undefined for a kind that no webhook judges or reads. */
export function typeOf({ apiVersion, kind }: KubeObject): ResourceType | undefined {
  return TYPES.find((type) => type.kind === kind && apiVersionOf(type) === apiVersion);
}

export function inNamespace(type: ResourceType, object: Resource, fallback = 'default'): Resource {
  const { namespace, ...metadata } = object.metadata;
  return {
    ...object,
    metadata: type.namespaced ? { ...metadata, namespace: namespace || fallback } : metadata,
  };
}

/** Only a write to the status subresource changes a status. Of our kinds, User alone has no such subresource. */
export function withStoredStatus(type: ResourceType, object: Resource, stored?: Resource): Resource {
  if (type === USER) return object;
  const result: Resource = { ...object, status: stored?.status };
  if (result.status === undefined) delete result.status;
  return result;
}

function withRequests(container: unknown): unknown {
  if (!isJsonObject(container) || !isJsonObject(container.resources)) return container;
  const { limits, requests } = container.resources;
  if (!isJsonObject(limits) || !isJsonObject(requests ?? {})) return container;
  const resources = { ...container.resources, requests: { ...limits, ...(requests as object) } };
  return { ...container, resources };
}

function podSpec(spec: JsonObject): JsonObject {
  const defaulted = (list: unknown): unknown => (Array.isArray(list) ? list.map(withRequests) : list);
  return { ...spec, containers: defaulted(spec.containers), initContainers: defaulted(spec.initContainers) };
}

async function claimSpec(spec: JsonObject, claim: Resource, objects: ObjectReader): Promise<JsonObject> {
  if (spec.storageClassName != null || claim.metadata.annotations?.[BETA_CLASS] !== undefined) return spec;
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '') || 0;
  const [newest] = (await objects.list(STORAGE_CLASS))
    .filter(({ metadata }) => metadata.annotations?.[DEFAULT_CLASS] === 'true')
    .sort((a, b) => createdAt(b) - createdAt(a));
  return newest ? { ...spec, storageClassName: newest.metadata.name } : spec;
}

/** A container's requests default to its limits, and a claim's class to the cluster's default. */
export async function withCreateDefaults(
  type: ResourceType,
  object: Resource,
  objects: ObjectReader,
): Promise<Resource> {
  if (!isJsonObject(object.spec)) return object;
  if (type === POD) return { ...object, spec: podSpec(object.spec) };
  if (type === VOLUME_CLAIM) return { ...object, spec: await claimSpec(object.spec, object, objects) };
  return object;
}
