import { Option, type Command } from 'commander';
import { examples, type ClusterFlags } from '../options.js';
import { operationCommand } from './operation.js';

export interface StatusFlags extends ClusterFlags {
  readonly output: 'text' | 'json';
}

export function statusCommand(): Command {
  return operationCommand(
    'status',
    'Show whether ks-admission has taken over and is healthy. Changes nothing',
  )
    .addOption(
      new Option('-o, --output <format>', 'format of the report').choices(['text', 'json']).default('text'),
    )
    .addHelpText(
      'after',
      examples(
        'ks-admission status',
        'kubectl -n ks-admission exec deploy/ks-admission -- ks-admission status -o json',
      ),
    )
    .action(async (flags: StatusFlags) => (await import('../../commands/status/run.js')).runStatus(flags));
}
