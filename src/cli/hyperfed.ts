#!/usr/bin/env node
import { hyperfedCommand } from './commands/hyperfed.js';
import { runProgram } from './run-program.js';

await runProgram(hyperfedCommand());
