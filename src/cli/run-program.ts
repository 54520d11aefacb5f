import { CommanderError, type Command } from 'commander';
import { EXIT } from '../commands/process.js';
import { messageOf } from '../output/errors.js';
import { printable } from '../output/text.js';

/** Runs a program on this process's arguments. An error becomes a message and exit code 2. */
export async function runProgram(program: Command): Promise<void> {
  // A reader such as `head` may leave early, and a server must outlive the reader of its log.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

  try {
    await program.parseAsync();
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
}
