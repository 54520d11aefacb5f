import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parseAllDocuments } from 'yaml';
import { isJsonObject, type JsonObject } from '../k8s/json.js';
import { decodeText } from '../input/text-file.js';

function firstDocument(text: string): JsonObject {
  for (const document of parseAllDocuments(text, { merge: true, uniqueKeys: false })) {
    const [error] = document.errors;
    // Not the parser's message, which quotes the file, tokens included.
    if (error) throw new Error(`line ${error.linePos?.[0].line} is not valid YAML (${error.code})`);
    const value: unknown = document.toJS();
    if (isJsonObject(value)) return value;
  }
  throw new Error('it holds no configuration');
}

/** The library does not know `tokenFile`, and would go on with no credentials. */
function applyTokenFiles(config: KubeConfig, { users }: JsonObject, folder: string): void {
  config.users.forEach((user, index) => {
    const stated: unknown = Array.isArray(users) ? users[index] : undefined;
    const file = isJsonObject(stated) && isJsonObject(stated.user) ? stated.user.tokenFile : undefined;
    if (typeof file !== 'string' || !file) return;
    // Read at each use, since the file may be a token that rotates.
    Object.defineProperty(user, 'token', {
      get: () => decodeText(readFileSync(resolve(folder, file))).trim(),
    });
  });
}

export function readKubeconfigFile(file: string): KubeConfig {
  const document = firstDocument(decodeText(readFileSync(file)));
  const folder = dirname(resolve(file));
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(document));
  config.makePathsAbsolute(folder);
  applyTokenFiles(config, document, folder);
  return config;
}
