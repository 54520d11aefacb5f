import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A tap test, or anything else that runs teardowns, last first. */
export interface Scope {
  teardown(action: () => unknown): void;
}

export const ROOT = join(import.meta.dirname, '..', '..');

export function tempDir(scope: Scope) {
  const dir = mkdtempSync(join(tmpdir(), 'ks-admission-'));
  scope.teardown(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}
