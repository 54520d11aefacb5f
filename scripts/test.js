// Runs the quick tests side by side, then the cluster tests one at a time: each starts its own API server,
// and some hold the product to a deadline. Arguments choose files or folders instead.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

process.chdir(`${import.meta.dirname}/..`);

const tap = join(dirname(createRequire(import.meta.url).resolve('tap/package.json')), 'dist/esm/run.mjs');
const files = readdirSync('test', { recursive: true })
  .filter((name) => name.endsWith('.test.ts'))
  .map((name) => join('test', name))
  .sort();
const needsCluster = (file) => file.startsWith(join('test', 'cluster'));

const chosen = process.argv.slice(2);
const runs = chosen.length
  ? [['--jobs=1', ...chosen]]
  : [files.filter((file) => !needsCluster(file)), ['--jobs=1', ...files.filter(needsCluster)]];

const failed = runs.filter(
  (args) => spawnSync(process.execPath, [tap, ...args], { stdio: 'inherit' }).status !== 0,
);
process.exitCode = failed.length ? 1 : 0;
