import * as z from 'zod';
import { decode, DecodeError } from '../../k8s/decode.js';
import { messageOf } from '../../output/errors.js';
import { describeType, isJsonObject } from '../../k8s/json.js';
import type { KubeObject } from '../../k8s/resource.js';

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

/** A JSON copy of a caller's value, so that neither side sees the other's changes. Throws a TypeError. */
export function plainKubeObject(value: unknown, argument: string): KubeObject {
  try {
    return asKubeObject(JSON.parse(JSON.stringify(value) ?? 'null'));
  } catch (error) {
    throw new TypeError(`${argument}: ${messageOf(error)}`, { cause: error });
  }
}
