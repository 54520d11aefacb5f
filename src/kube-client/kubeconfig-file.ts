import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { parseYaml, SourceError } from '../input/manifests/yaml-documents.js';
import { decodeText } from '../input/text-file.js';
import { fieldsOf, isJsonObject, type JsonObject } from '../k8s/json.js';
import { messageOf } from '../output/errors.js';
import { writeYaml } from '../input/manifests/write-yaml.js';

export interface KubeconfigFile {
  readonly path: string;
  /** Undefined if the file is empty. */
  readonly content: JsonObject | undefined;
}

/** A cluster, a user or a context, with the file that defines it. */
export interface KubeconfigItem {
  readonly path: string;
  readonly fields: JsonObject;
}

export function readKubeconfigFile(path: string): KubeconfigFile {
  try {
    const { documents } = parseYaml(decodeText(readFileSync(path)));
    return { path, content: documents.map(({ value }) => value).find(isJsonObject) };
  } catch (error) {
    const place = error instanceof SourceError ? `line ${error.line} is not valid YAML: ` : '';
    throw new Error(`${path}: ${place}${messageOf(error)}`, { cause: error });
  }
}

/** Merges files as kubectl does: the first one that defines a name wins. */
export function findItem(
  files: readonly KubeconfigFile[],
  kind: 'cluster' | 'user' | 'context',
  name: unknown,
): KubeconfigItem | undefined {
  for (const { path, content } of files) {
    const list = content?.[`${kind}s`];
    const item = (Array.isArray(list) ? list : [])
      .filter(isJsonObject)
      .find((each) => (each.name ?? '') === (name ?? ''));
    if (item) return { path, fields: fieldsOf(item[kind]) };
  }
  return undefined;
}

/** Changes settings of a user's auth provider. Like kubectl, it rewrites the file in place, without its comments. */
export function saveProviderSettings(path: string, user: unknown, settings: Record<string, string>): void {
  if (!statSync(path).isFile()) throw new Error('it is not a regular file');
  // The file is read again, since it may have been edited while we ran.
  const file = readKubeconfigFile(path);
  const provider = findItem([file], 'user', user)?.fields['auth-provider'];
  if (!isJsonObject(provider) || !isJsonObject(provider.config))
    throw new Error('it no longer defines the user');
  Object.assign(provider.config, settings);
  writeFileSync(path, writeYaml(file.content));
}
