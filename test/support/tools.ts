// Finds the real programs that the tests run, and installs them into .tools/ when it must.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './cleanup.js';

export const KUBERNETES_VERSIONS = ['1.20.3', '1.23.6', '1.34.3'];
const NEWEST_KUBERNETES = '1.34.3';

export interface Toolset {
  name: string;
  /** Where the packages come from, if not from conda-forge. */
  source?: 'debian';
  packages: string[];
  programs: string[];
  /** Whether a first program that was found on this machine will do. */
  accepts(program: string): boolean;
}

const prints = (program: string, args: string[], text: string) =>
  spawnSync(program, args, { encoding: 'utf8' }).stdout?.includes(text) ?? false;
const minorOf = (version: string) => `v${version.replace(/\.\d+$/, '')}`;

/** With no version, any that is at hand. */
export const kubernetes = (version?: string): Toolset => ({
  name: `kubernetes-${version ?? NEWEST_KUBERNETES}`,
  packages: ['kubernetes-server', 'kubernetes-client']
    .map((name) => `${name}=${version ?? NEWEST_KUBERNETES}`)
    .concat('etcd'),
  programs: ['kube-apiserver', 'etcd', 'kubectl'],
  accepts: (program) => !version || prints(program, ['--version'], minorOf(version)),
});

/** The same packages hold the programs of a node. */
export const kubernetesNode = (version: string): Toolset => ({
  ...kubernetes(version),
  programs: ['kube-apiserver', 'etcd', 'kubectl', 'kubelet', 'kube-proxy', 'kube-scheduler'],
});

export const helm = (version: string): Toolset => ({
  name: `helm-${version}`,
  packages: [`kubernetes-helm=${version}`],
  programs: ['helm'],
  accepts: (program) => prints(program, ['version'], minorOf(version)),
});

export const node24: Toolset = {
  name: 'node-24.16.0',
  packages: ['nodejs=24.16.0'],
  programs: ['node', 'npm'],
  accepts: (program) => prints(program, ['--version'], 'v24.'),
};

export const prometheus: Toolset = {
  name: 'prometheus',
  source: 'debian',
  packages: ['prometheus'],
  programs: ['prometheus', 'promtool'],
  accepts: () => true,
};

function findIn(folders: string[], { programs, accepts }: Toolset) {
  const paths = programs.map((name) => folders.map((folder) => join(folder, name)).find(existsSync));
  if (paths.includes(undefined) || !accepts(paths[0]!)) return undefined;
  return Object.fromEntries(programs.map((name, index) => [name, paths[index]!]));
}

const succeeds = (program: string, args: string[], cwd?: string) =>
  spawnSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] }).status === 0;

const fromCondaForge = (packages: string[], folder: string) =>
  succeeds('micromamba', [
    'create',
    '-q',
    '-y',
    '-p',
    folder,
    '--override-channels',
    '-c',
    'conda-forge',
    ...packages,
  ]);

/** Unpacks the packages without installing them, which needs no root and starts no system service. */
function fromDebian(packages: string[], folder: string) {
  mkdirSync(folder);
  if (!succeeds('apt-get', ['download', '-qq', ...packages], folder)) return false;
  const unpacked = readdirSync(folder).every((file) => succeeds('dpkg-deb', ['-x', file, '.'], folder));
  symlinkSync('usr/bin', join(folder, 'bin'));
  return unpacked;
}

function install({ name, source, packages }: Toolset, prefix: string) {
  // The link appears only once the install is whole, and two tests that install at once do not collide.
  const staging = `${prefix}.${process.pid}`;
  mkdirSync(join(ROOT, '.tools'), { recursive: true });
  console.error(`Installing ${name} into .tools/`);
  if (!(source === 'debian' ? fromDebian : fromCondaForge)(packages, staging)) {
    return rmSync(staging, { recursive: true, force: true });
  }
  symlinkSync(staging, `${staging}.link`);
  renameSync(`${staging}.link`, prefix);
}

export function locate(toolset: Toolset) {
  const prefix = join(ROOT, '.tools', toolset.name);
  const given = [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(delimiter)].filter(
    Boolean,
  );
  const found = findIn(given as string[], toolset);
  if (found) return found;
  if (!existsSync(prefix)) install(toolset, prefix);
  return findIn([join(prefix, 'bin')], toolset);
}

const TIMEOUT_MS = 900_000;

export function skipLoudly(reason: string) {
  console.error(`\n!!! SKIPPED: ${reason}\n`);
  return { timeout: TIMEOUT_MS, skip: reason };
}

/** Options for `t.test`: it is skipped loudly when a tool cannot be had, and under CI=true it fails. */
export function needs(...toolsets: Toolset[]): { timeout: number; skip?: string } {
  const missing = toolsets.filter((toolset) => !locate(toolset));
  if (!missing.length) return { timeout: TIMEOUT_MS };
  const advice =
    `this test needs ${missing.map(({ name, programs }) => `${name} (${programs.join(', ')})`).join(' and ')}. ` +
    'Put the programs on PATH or in $KUBEBUILDER_ASSETS. Otherwise micromamba fetches them, or apt-get for Prometheus.';
  if (process.env.CI === 'true') throw new Error(advice);
  return skipLoudly(advice);
}
