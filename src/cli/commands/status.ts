import type { Command } from 'commander';
import { clusterCommand, examples, shared, type ClusterFlags } from '../options.js';

export interface StatusFlags extends ClusterFlags {
  readonly output: 'text' | 'json';
}

export function statusCommand(): Command {
  return clusterCommand('status', 'Show whether ks-admission has taken over and is healthy. Changes nothing')
    .addOption(shared.output('format of the report', ['text', 'json']))
    .addHelpText(
      'after',
      examples(
        'ks-admission status',
        'kubectl -n ks-admission exec deploy/ks-admission -- ks-admission status -o json',
      ),
    )
    .action(async (flags: StatusFlags) => (await import('../../commands/status/run.js')).runStatus(flags));
}
