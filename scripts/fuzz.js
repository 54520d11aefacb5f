// Runs every property test for longer, with a fresh seed. Usage: npm run fuzz [-- times-the-usual-effort]
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(`${import.meta.dirname}/..`);

const env = { FUZZ_SEED: String(randomInt(2 ** 31)), FUZZ_EFFORT: process.argv[2] ?? '100', ...process.env };
const files = readdirSync('test', { recursive: true })
  .filter((name) => name.endsWith('.property.test.ts'))
  .map((name) => join('test', name))
  .concat('test/cluster/quantity.test.ts');

console.log(`FUZZ_SEED=${env.FUZZ_SEED} FUZZ_EFFORT=${env.FUZZ_EFFORT}`);
// The effort has no bound, so tap's time limit would fail a sound run.
const args = ['scripts/test.js', '--timeout=0', ...files];
process.exitCode = spawnSync(process.execPath, args, { env, stdio: 'inherit' }).status ?? 1;
