#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf } from '../formats/errors.js';
import { printable } from '../formats/terminal.js';
import { EXIT } from './exit-codes.js';
import { createProgram } from './program.js';

// A reader such as `head` may leave early, and a server must outlive the reader of its log.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  // Commander has printed its own message.
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.fine : EXIT.couldNotRun;
  } else {
    process.stderr.write(`error: ${messageOf(error).split('\n').map(printable).join('\n  ')}\n`, () =>
      process.exit(EXIT.couldNotRun),
    );
  }
}
