// Builds the Dockerfile with no container engine: each stage is a folder, and its base image is a Node on PATH.
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT, tempDir, type Scope } from './cleanup.js';
import { mustRun } from './process.js';

interface Stage {
  root: string;
  workdir: string;
  /** The instructions that only describe the image, such as USER. */
  settings: Record<string, string>;
}

const linesOf = (file: string) =>
  readFileSync(join(ROOT, file), 'utf8')
    .replaceAll('\\\n', '')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'));

/** What the image's ENV sets. */
export const imageEnvironment = (): Record<string, string> =>
  Object.fromEntries(
    linesOf('Dockerfile')
      .filter((line) => line.startsWith('ENV '))
      .flatMap((line) => line.split(/ +/).slice(1))
      .map((pair) => pair.split(/=(.*)/, 2)),
  );

function buildContext(scope: Scope) {
  const [first, ...exceptions] = linesOf('.dockerignore');
  if (first !== '*') throw new Error('.dockerignore must leave out everything but its exceptions');
  const context = tempDir(scope);
  for (const path of exceptions.map((line) => line.slice(1))) {
    cpSync(join(ROOT, path), join(context, path), { recursive: true });
  }
  return context;
}

function copy(from: string, paths: string[], { root, workdir }: Stage) {
  const target = paths.at(-1)!;
  for (const source of paths.slice(0, -1).map((path) => join(from, path))) {
    const name = target.endsWith('/') && statSync(source).isFile() ? basename(source) : '';
    cpSync(source, join(root, workdir, target, name), { recursive: true });
  }
}

export async function buildImage(scope: Scope, env: Record<string, string>) {
  const context = buildContext(scope);
  const stages = new Map<string, Stage>();
  const defaults = new Map<string, string>();
  let stage!: Stage;
  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(/ +/);
    if (instruction === 'ARG') {
      const [name, value] = words[0].split('=');
      defaults.set(`\${${name}}`, value);
    } else if (instruction === 'FROM') {
      stage = { root: tempDir(scope), workdir: '/', settings: { FROM: defaults.get(words[0]) ?? words[0] } };
      stages.set(`--from=${words[2]}`, stage);
      mkdirSync(join(stage.root, 'usr', 'local', 'bin'), { recursive: true });
    } else if (instruction === 'WORKDIR') {
      stage.workdir = words[0];
      mkdirSync(join(stage.root, stage.workdir), { recursive: true });
    } else if (instruction === 'COPY') {
      const earlier = stages.get(words[0]);
      copy(earlier?.root ?? context, words.slice(earlier ? 1 : 0), stage);
    } else if (instruction === 'RUN') {
      if (words.some((word) => word.startsWith('/'))) throw new Error(`this would leave the folder: ${line}`);
      await mustRun('sh', ['-c', words.join(' ')], { cwd: join(stage.root, stage.workdir), env });
    } else if (['ENV', 'USER', 'EXPOSE', 'ENTRYPOINT', 'CMD'].includes(instruction)) {
      stage.settings[instruction] = words.join(' ');
    } else {
      throw new Error(`cannot run ${instruction} without a container engine`);
    }
  }
  return stage;
}
