// Runs a TypeScript file of this repository. Usage: node scripts/run-ts.js FILE [arguments]
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const [file] = process.argv.splice(2, 1);
// Two folders below the root, as test/support/ is: its files find the root from their own place.
const outfile = resolve(import.meta.dirname, '../.tap/scripts', `${basename(file, '.ts')}.mjs`);
await build({
  entryPoints: [file],
  outfile,
  bundle: true,
  packages: 'external',
  format: 'esm',
  platform: 'node',
});
await import(pathToFileURL(outfile).href);
