import { DecodeError } from '../../k8s/decode.js';
import { CannotRunError } from '../../output/errors.js';
import { isJsonObject, type JsonObject } from '../../k8s/json.js';
import type { KubeObject } from '../../k8s/resource.js';
import { jsonOrYamlDocuments } from './json-documents.js';
import { asKubeObject } from './kube-object.js';
import { SourceError, type SourceDocument } from './source-document.js';

export interface Manifest {
  readonly object: KubeObject;
  readonly file: string;
  readonly line: number;
}

function isList(value: unknown): value is JsonObject {
  if (!isJsonObject(value)) return false;
  return Array.isArray(value.items) || (value.items == null && value.kind === 'List');
}

/** The API server leaves the kind out of the items of, say, a PodList. */
function withKindOf({ apiVersion, kind }: JsonObject, item: unknown): unknown {
  if (!isJsonObject(item) || item.kind || item.apiVersion || typeof kind !== 'string') return item;
  return { ...item, apiVersion, kind: kind.replace(/List$/, '') };
}

function* manifestsOf({ value, line, itemLines }: SourceDocument, file: string): Generator<Manifest> {
  if (isList(value)) {
    for (const [index, item] of ((value.items ?? []) as unknown[]).entries()) {
      const place = { line: itemLines[index] ?? line, itemLines: [] };
      yield* manifestsOf({ value: withKindOf(value, item), ...place }, file);
    }
    return;
  }
  try {
    yield { object: asKubeObject(value), file, line };
  } catch (error) {
    throw error instanceof DecodeError ? new SourceError(line, error.message) : error;
  }
}

/** The objects in a text of YAML or JSON, with Lists unpacked. Throws CannotRunError. */
export function parseManifests(text: string, file: string): Manifest[] {
  try {
    const documents = [...jsonOrYamlDocuments(text)].filter(({ value }) => value !== null);
    return documents.flatMap((document) => [...manifestsOf(document, file)]);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    throw new CannotRunError(`${file}:${error.line}: ${error.message}`);
  }
}
