// Makes a fresh clone runnable. It may import only Node's own modules, since nothing is installed yet.
import { execFileSync, execSync } from 'node:child_process';
import { statSync } from 'node:fs';

process.chdir(`${import.meta.dirname}/..`);

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  // Its prepare script builds.
  execSync('npm ci --include=dev', { stdio: 'inherit' });
} else {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
