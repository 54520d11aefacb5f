import { CannotRunError } from '../../output/errors.js';
import { readInputFiles, STDIN_NAME } from '../input-files.js';
import { parseManifests, type Manifest } from './parse-manifests.js';

export type { Manifest };

const EXTENSIONS = ['.yaml', '.yml', '.json'];

interface ReadOptions {
  /** Undefined for a command that has no -R. */
  readonly recursive?: boolean;
  /** Silence on standard input is then an error, since the command before the pipe has most likely failed. */
  readonly refuseSilence?: boolean;
}

/** Reads files, folders and `-` as `kubectl -f` does. Throws CannotRunError with the file, line and cause. */
export async function readManifests(
  paths: readonly string[],
  { recursive, refuseSilence }: ReadOptions = {},
): Promise<Manifest[]> {
  const url = paths.find((path) => /^https?:\/\//.test(path));
  if (url) throw new CannotRunError(`cannot read ${url}: URLs are not fetched. Download it first.`);
  const manifests: Manifest[][] = [];
  for await (const { name, text } of readInputFiles(paths, { extensions: EXTENSIONS, recursive })) {
    if (refuseSilence && name === STDIN_NAME && !text.trim()) {
      throw new CannotRunError('standard input is empty. Did the command before the pipe fail?');
    }
    manifests.push(parseManifests(text, name));
  }
  return manifests.flat();
}
