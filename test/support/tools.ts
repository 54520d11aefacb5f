// Finds the real programs that the tests run, and installs them with micromamba when it must.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ROOT } from './cleanup.js';

export const KUBERNETES_VERSIONS = ['1.20.3', '1.23.6', '1.34.3'];
const NEWEST_KUBERNETES = '1.34.3';

export interface Toolset {
  name: string;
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

function findIn(folders: string[], { programs, accepts }: Toolset) {
  const paths = programs.map((name) => folders.map((folder) => join(folder, name)).find(existsSync));
  if (paths.includes(undefined) || !accepts(paths[0]!)) return undefined;
  return Object.fromEntries(programs.map((name, index) => [name, paths[index]!]));
}

function install({ name, packages }: Toolset, prefix: string) {
  // The link appears only once the install is whole, and two tests that install at once do not collide.
  const staging = `${prefix}.${process.pid}`;
  mkdirSync(join(ROOT, '.tools'), { recursive: true });
  console.error(`Installing ${name} into .tools/ with micromamba`);
  const args = ['create', '-q', '-y', '-p', staging, '--override-channels', '-c', 'conda-forge', ...packages];
  if (spawnSync('micromamba', args, { stdio: ['ignore', 'ignore', 'inherit'] }).status !== 0) {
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

/** Options for `t.test`: it is skipped loudly when a tool cannot be had, and under CI=true it fails. */
export function needs(...toolsets: Toolset[]) {
  const missing = toolsets.filter((toolset) => !locate(toolset));
  const timeout = 900_000;
  if (!missing.length) return { timeout };
  const advice =
    `this test needs ${missing.map(({ name, programs }) => `${name} (${programs.join(', ')})`).join(' and ')}. ` +
    'Put the programs on PATH or in $KUBEBUILDER_ASSETS, or install micromamba, which fetches them.';
  if (process.env.CI === 'true') throw new Error(advice);
  console.error(`\n!!! SKIPPED: ${advice}\n`);
  return { timeout, skip: advice };
}
