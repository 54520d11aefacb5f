// The images of the test node, as docker-archive files. None comes from an image registry.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { ROOT, tempDir, type Scope } from '../cleanup.js';
import { mustRun } from '../process.js';
import { locate, node24 } from '../tools.js';

const MAKE_IMAGE = join(ROOT, 'test', 'support', 'node', 'make-image');
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'ks-admission');

async function cached(kind: string, ...args: string[]) {
  const recipe = createHash('sha256').update(readFileSync(MAKE_IMAGE)).update(node24.name).digest('hex');
  const file = join(CACHE, `${kind}-${recipe.slice(0, 12)}.tar`);
  mkdirSync(CACHE, { recursive: true });
  if (!existsSync(file)) await mustRun(MAKE_IMAGE, [kind, file, ...args]);
  return file;
}

export const pauseImage = () => cached('pause');

/** A stand-in for node:24-slim, under that name. */
export const nodeImage = () => cached('node', dirname(dirname(locate(node24)!.node)));

/** Builds the project's Dockerfile, unchanged, with buildah. */
export async function dockerfileImage(scope: Scope, name: string) {
  const file = join(tempDir(scope), 'image.tar');
  await mustRun(MAKE_IMAGE, ['dockerfile', file, await nodeImage(), name, ROOT]);
  return file;
}
