import type { Command } from 'commander';
import { conformanceCommand } from '../../src/cli/commands/conformance.js';
import { reviewCommand } from '../../src/cli/commands/review.js';
import { runConformance } from '../../src/commands/conformance/run.js';
import { runReview } from '../../src/commands/review/run.js';
import type { OutputStreams } from '../../src/commands/process.js';
import { messageOf } from '../../src/output/errors.js';

/** Parses a command's real flags and runs it in this process, which costs far less than starting the program. */
async function runHere(
  command: Command,
  args: string[],
  run: (command: Command, streams: OutputStreams) => Promise<number>,
) {
  const result = { code: 2, stdout: '', stderr: '' };
  const streams: OutputStreams = {
    stdout: { write: (text, done) => ((result.stdout += text), done()) },
    stderr: { write: (text) => (result.stderr += text) },
  };
  await command
    .exitOverride()
    .configureOutput({ writeErr: () => {} })
    .action(async () => void (result.code = await run(command, streams)))
    .parseAsync(args, { from: 'user' })
    .catch((error) => (result.stderr += `error: ${messageOf(error)}\n`));
  return result;
}

export const conformance = (...args: string[]) =>
  runHere(conformanceCommand(), args, (command, streams) => runConformance(command.opts(), streams));

export const review = (...args: string[]) =>
  runHere(reviewCommand(), args, (command, streams) => runReview(command.args, command.opts(), streams));
