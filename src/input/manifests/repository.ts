// Tells a repository's manifests from the other YAML and JSON files in it.
import memoize from 'memoize';
import { existsSync } from 'node:fs';
import { basename, dirname, extname, join, relative, resolve } from 'node:path';
import { minimatch } from 'minimatch';
import { fieldsOf, isJsonObject } from '../../k8s/json.js';
import { readInputFile } from '../input-files.js';
import { unpackLists } from './kube-object.js';
import { isAdmissionReview } from './parse-manifests.js';
import { parseYaml, type ParsedYaml } from './yaml-documents.js';

export type SkipReason =
  | 'excluded'
  | 'hidden folder'
  | 'node_modules'
  | 'chart templates'
  | 'kustomization'
  | 'kustomize patch'
  | 'no manifest';

export const EXTENSIONS = ['.yaml', '.yml', '.json'];
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const CHART_VALUES = /(^|[-.])values([-.].*)?\.ya?ml$/;
/** Configuration files that have an `apiVersion` and a `kind`, but are never sent to a cluster. */
const TOOL_GROUPS =
  /^(.*\.config\.k8s\.io|(kubeadm|audit|apiserver)\.k8s\.io|kind\.x-k8s\.io|k3d\.io|skaffold|kuttl\.dev|ctlptl\.dev|install\.istio\.io|kubekey\.kubesphere\.io)\//;

const isInChart = (path: string): boolean => existsSync(join(dirname(path), 'Chart.yaml'));

/** Two of a manifest's fields are enough, so that a manifest with a misspelt or missing one is reported. */
function looksLikeManifest(value: unknown): boolean {
  if (!isJsonObject(value)) return false;
  const { apiVersion, kind, metadata, spec } = value;
  if (typeof apiVersion === 'string' && TOOL_GROUPS.test(apiVersion)) return false;
  if (kind === 'Config' && apiVersion === 'v1') return false;
  if (isAdmissionReview(value)) return true;
  return Boolean(apiVersion ?? kind) && [apiVersion, kind, metadata, spec].filter(Boolean).length >= 2;
}

export function isManifestFile(path: string, text: string, yaml?: ParsedYaml): boolean {
  const items = yaml?.documents.flatMap(({ value }) => unpackLists(value)) ?? [];
  if (yaml && (!items.length || items.some(({ value }) => looksLikeManifest(value)))) return true;
  // A text that does not parse, or only as one string, is judged by its words. NUL bytes would hide those.
  const isBroken = items.every(({ value }) => typeof value === 'string');
  return isBroken && EXTENSIONS.includes(extname(path)) && /\b(apiVersion|kind)["']?\s*:|\0/.test(text);
}

/** The files that the kustomization in `folder` uses as patches. Each is only a fragment of an object. */
async function patchesIn(folder: string): Promise<string[]> {
  const file = KUSTOMIZATIONS.map((name) => join(folder, name)).find((path) => existsSync(path));
  // A kustomization that cannot be read is for kustomize to report.
  const value = await (file &&
    readInputFile(file)
      .then(({ text }) => parseYaml(text).documents[0]?.value)
      .catch(() => undefined));
  const { patches, patchesStrategicMerge, patchesJson6902 } = fieldsOf(value);
  return [patches, patchesStrategicMerge, patchesJson6902]
    .flat()
    .map((patch) => (isJsonObject(patch) ? patch.path : patch))
    .flatMap((path) => (typeof path === 'string' ? [resolve(folder, path)] : []));
}

/** Decides which files and folders to leave out by their path alone. */
export class PathFilter {
  private readonly patchesIn = memoize(patchesIn);

  constructor(private readonly exclude: readonly string[]) {}

  /** For an entry of a folder that is being walked, starting at `root`. */
  async reasonToSkip(path: string, isFolder: boolean, root: string): Promise<SkipReason | undefined> {
    const name = basename(path);
    if (this.isExcluded(path, root)) return 'excluded';
    if (!isFolder && KUSTOMIZATIONS.includes(name)) return 'kustomization';
    if (!isFolder && CHART_VALUES.test(name) && isInChart(path)) return 'no manifest';
    if (!isFolder) return (await this.isPatch(resolve(path))) ? 'kustomize patch' : undefined;
    if (/^\.(?!\.?$)/.test(name)) return 'hidden folder';
    if (name === 'node_modules') return name;
    return name === 'templates' && isInChart(path) ? 'chart templates' : undefined;
  }

  /** For a path that a glob or pre-commit named. It may be hidden, and for a file the folders above it count. */
  async reasonToSkipNamed(path: string, isFolder: boolean): Promise<SkipReason | undefined> {
    const own = await this.reasonToSkip(path, isFolder, '.');
    if (own || isFolder) return own === 'hidden folder' ? undefined : own;
    for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
      const reason = await this.reasonToSkip(folder, true, '.');
      if (reason === 'excluded' || reason === 'chart templates') return reason;
    }
    return undefined;
  }

  /** A pattern with no slash matches any name. Others start at the working folder or at the walk's root. */
  isExcluded(path: string, root = '.'): boolean {
    const forms = [path, relative('.', path), relative(root, path), resolve(path)];
    return this.exclude.some((given) => {
      const pattern = given.replace(/^\.\/|\/$/g, '');
      const options = { dot: true, nonegate: true, nocomment: true, matchBase: !given.startsWith('./') };
      return forms.some((form) => minimatch(form, pattern, options));
    });
  }

  private async isPatch(path: string): Promise<boolean> {
    // Kustomize reads patches only from its own folder and below.
    for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
      if ((await this.patchesIn(folder)).includes(path)) return true;
    }
    return false;
  }
}
