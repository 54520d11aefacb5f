import * as z from 'zod';
import { decode, DecodeError } from '../../k8s/decode.js';
import { describeType, isJsonObject } from '../../k8s/json.js';
import type { KubeObject } from '../../k8s/resource.js';
import { messageOf } from '../../output/errors.js';

const text = z.string().nullish();
const textMap = z.record(z.string(), text).nullish();

const objectSchema = z.object({
  apiVersion: text,
  kind: text,
  metadata: z
    .object({ name: text, generateName: text, namespace: text, labels: textMap, annotations: textMap })
    .nullish(),
});

/** Checks what kubectl checks of any object. With only a `generateName`, the name is empty. */
export function asKubeObject(value: unknown): KubeObject {
  if (!isJsonObject(value)) throw new DecodeError(`expected a Kubernetes object, got ${describeType(value)}`);
  const { apiVersion, kind, metadata } = decode(objectSchema, value, 'object');
  if (!kind) throw new DecodeError('the object has no kind');
  if (!apiVersion) throw new DecodeError(`the ${kind} has no apiVersion`);
  if (apiVersion.startsWith('kustomize.config.k8s.io/') && !metadata?.name) {
    throw new DecodeError(`a ${kind} is no manifest. Render its folder first, with kubectl kustomize`);
  }
  if (!metadata?.name && !metadata?.generateName) throw new DecodeError(`the ${kind} has no metadata.name`);
  return { ...value, metadata: { ...(value.metadata as object), name: metadata.name ?? '' } };
}

/** An object, and the value that it was made from. */
interface Unpacked {
  readonly value: unknown;
  readonly source: unknown;
}

/** Gives the items of a List, and of the Lists within it. Anything else is its own only item. */
export function unpackLists(value: unknown, source = value): Unpacked[] {
  if (!isJsonObject(value)) return [{ value, source }];
  const { apiVersion, kind, items } = value;
  if (!Array.isArray(items)) return items == null && kind === 'List' ? [] : [{ value, source }];
  return items.flatMap((item: unknown) => {
    // The API server leaves the kind out of the items of a typed list, such as a PodList.
    const isBare = isJsonObject(item) && !item.kind && !item.apiVersion && typeof kind === 'string';
    return unpackLists(isBare ? { ...item, apiVersion, kind: kind.replace(/List$/, '') } : item, item);
  });
}

/** Reads a JSON copy of a caller's value, so that neither side sees the other's changes. */
function readCopy<T>(value: unknown, argument: string, read: (copy: unknown) => T): T {
  try {
    return read(JSON.parse(JSON.stringify(value) ?? 'null'));
  } catch (error) {
    throw new TypeError(`${argument}: ${messageOf(error)}`, { cause: error });
  }
}

/** Copies and checks an object that was passed to the library. Throws a TypeError. */
export const plainKubeObject = (value: unknown, argument: string): KubeObject =>
  readCopy(value, argument, asKubeObject);

/** As `plainKubeObject`, but a List gives its items. */
export const plainKubeObjects = (value: unknown, argument: string): KubeObject[] =>
  readCopy(value, argument, (copy) => unpackLists(copy).map((item) => asKubeObject(item.value)));
