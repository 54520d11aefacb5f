import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeYaml } from '../../../src/input/manifests/write-yaml.js';
import { tempDir, type Scope } from '../../support/cleanup.js';
import { review } from '../../support/in-process.js';

export const object = (apiVersion: string, kind: string, metadata: object, spec?: object, rest = {}) => ({
  apiVersion,
  kind,
  metadata,
  spec,
  ...rest,
});

export const user = (name: string, email: string, metadata = {}) =>
  object('iam.kubesphere.io/v1alpha2', 'User', { name, ...metadata }, { email });

export function fileOf(scope: Scope, content: string | object[], name = 'in.yaml') {
  const path = join(tempDir(scope), name);
  writeFileSync(path, typeof content === 'string' ? content : content.map(writeYaml).join('---\n'));
  return path;
}

/** Reviews a file with this content. Its path is shown as `in.yaml`. */
export async function reviewOf(scope: Scope, content: string | object[], ...args: string[]) {
  const path = fileOf(scope, content);
  const result = await review('-f', path, ...args);
  const warnings = [...result.stdout.matchAll(/^ *warning: (.*)/gm)].map(([, text]) => text);
  return { ...result, stdout: result.stdout.replaceAll(path, 'in.yaml'), warnings };
}
