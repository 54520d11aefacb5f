import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ROOT } from './cleanup.js';
import type { Cluster } from './cluster.js';

export const OVERLAYS = readdirSync(join(ROOT, 'manifests', 'overlays'));

/** The folder of `base` or of an overlay. */
export const folderOf = (mode: string) => join(ROOT, 'manifests', mode === 'base' ? '' : 'overlays', mode);

const parseObjects = (text: string): any[] => parseAllDocuments(text).map((each) => each.toJS());

export const render = async (cluster: Cluster, mode: string) =>
  parseObjects(await cluster.kubectl(['kustomize', folderOf(mode)]));

/** The first code block under a heading of docs/deploy.md, so that tests run what readers copy. */
export function documentedCode(heading: string) {
  const page = readFileSync(join(ROOT, 'docs', 'deploy.md'), 'utf8');
  const block = page.split(`# ${heading}\n`)[1]?.split(/^```.*\n/m)[1];
  if (!block) throw new Error(`docs/deploy.md has no code under "${heading}"`);
  return block;
}
