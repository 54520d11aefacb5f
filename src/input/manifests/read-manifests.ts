import { CannotRunError } from '../../output/errors.js';
import { filesIn, isFolder, readInputFile, STDIN_NAME } from '../input-files.js';
import { parseManifests, type Manifest } from './parse-manifests.js';
import { EXTENSIONS, isManifestFile, PathFilter, type SkipReason } from './repository.js';

interface ReadOptions {
  /** More paths, whose files are filtered as those in a folder are, since a glob or pre-commit may have named them. */
  readonly skippablePaths?: readonly string[];
  /** Undefined for a command that has no -R. */
  readonly recursive?: boolean;
  /** Makes an empty standard input an error, since the command before the pipe has most likely failed. */
  readonly refuseSilence?: boolean;
  /** Globs of the files and folders to leave out. */
  readonly exclude?: readonly string[];
  readonly admissionReviews?: boolean;
}

export interface SkippedPath {
  readonly path: string;
  readonly reason: SkipReason;
}

interface ManifestSet {
  readonly manifests: Manifest[];
  readonly skipped: SkippedPath[];
}

/** Reads files, folders and `-`. Throws CannotRunError with the file, line and cause. */
export async function readManifestSet(
  paths: readonly string[],
  { skippablePaths = [], recursive, refuseSilence, exclude = [], admissionReviews }: ReadOptions = {},
): Promise<ManifestSet> {
  const filter = new PathFilter(exclude);
  const manifests: Manifest[][] = [];
  const skipped: SkippedPath[] = [];
  const skip = (path: string, reason?: SkipReason): boolean =>
    Boolean(reason && skipped.push({ path, reason }));

  async function read(path: string, mayBeSkipped: boolean): Promise<void> {
    const { name, text } = await readInputFile(path);
    if (refuseSilence && name === STDIN_NAME && !text.trim()) {
      throw new CannotRunError('standard input is empty. Did the command before the pipe fail?');
    }
    const found = parseManifests(text, name, {
      admissionReviews,
      ...(mayBeSkipped && { isManifestFile: isManifestFile.bind(null, path) }),
    });
    if (found) manifests.push(found);
    else skip(path, 'no manifest');
  }

  const inputs = [
    ...paths.map((path) => ({ path, isFiltered: false })),
    ...skippablePaths.map((path) => ({ path, isFiltered: path !== '-' })),
  ];
  for (const { path, isFiltered } of inputs) {
    if (/^https?:\/\//.test(path)) {
      throw new CannotRunError(`cannot read ${path}: URLs are not fetched. Download it first.`);
    }
    const isWalked = await isFolder(path);
    if (skip(path, filter.isExcluded(path) ? 'excluded' : undefined)) continue;
    if (isFiltered && skip(path, await filter.reasonToSkipNamed(path, isWalked))) continue;
    const isSkipped = async (entry: string, isEntryFolder: boolean): Promise<boolean> =>
      skip(entry, await filter.reasonToSkip(entry, isEntryFolder, path));
    const files = isWalked ? await filesIn(path, { extensions: EXTENSIONS, recursive, isSkipped }) : [path];
    for (const file of files) await read(file, isWalked || isFiltered);
  }
  return { manifests: manifests.flat(), skipped };
}

/** As `readManifestSet`, for a caller that does not report what was skipped. */
export async function readManifests(paths: readonly string[], options?: ReadOptions): Promise<Manifest[]> {
  return (await readManifestSet(paths, options)).manifests;
}
