// Bundles src/ into dist/. Each command gets its own chunks, so that it loads only what it needs.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { build } from 'esbuild';

process.chdir(`${import.meta.dirname}/..`);
rmSync('dist', { recursive: true, force: true });

await build({
  entryPoints: {
    'ks-admission': 'src/cli/main.ts',
    'hyperfed-webhook': 'src/cli/hyperfed.ts',
    index: 'src/index.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  legalComments: 'eof',
  logLevel: 'warning',
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module';\nconst require = __createRequire(import.meta.url);",
  },
});
for (const program of ['ks-admission', 'hyperfed-webhook']) chmodSync(`dist/${program}.js`, 0o755);

if (process.argv.includes('--types')) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--emitDeclarationOnly', '--noCheck'], { stdio: 'inherit' });
}
