import { readInputFiles } from '../formats/input-files.js';
import { parseManifests, type Manifest } from './parse-manifests.js';

export type { Manifest };

const EXTENSIONS = ['.yaml', '.yml', '.json'];

/** Reads files, folders and `-` as `kubectl -f` does. Throws CannotRunError with the file, line and cause. */
export async function readManifests(
  paths: readonly string[],
  { recursive }: { readonly recursive?: boolean } = {},
): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  for await (const { name, text } of readInputFiles(paths, { extensions: EXTENSIONS, recursive })) {
    manifests.push(parseManifests(text, name));
  }
  return manifests.flat();
}
