import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { referencePage } from '../../scripts/reference.js';
import { createProgram } from '../../src/cli/program.js';
import { ROOT } from '../support/cleanup.js';

const PAGE = join(ROOT, 'docs', 'reference.md');
const { commands } = createProgram();

t.test('the reference lists the commands, flags, paths and metrics that the code has', async (t) => {
  t.equal(readFileSync(PAGE, 'utf8'), await referencePage(PAGE), 'else run: npm run generate');
});

t.test("every command's help has an example", async (t) => {
  for (const command of commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    t.match(help, new RegExp(`Examples?:\\n.*ks-admission ${command.name()}`));
  }
});
