import type { Command } from 'commander';
import { clusterCommand, examples, shared, type ClusterFlags } from '../options.js';

export interface RotateFlags extends ClusterFlags {
  readonly leaked?: boolean;
  readonly timeout: number;
}

export function rotateCommand(): Command {
  return clusterCommand(
    'rotate',
    'Replace the CA now, with no failed call, and return once the new one signs',
  )
    .option('--leaked', 'the key has leaked: drop the old CAs as soon as every replica has left them')
    .addOption(shared.timeout())
    .addHelpText('after', examples('ks-admission rotate', 'ks-admission rotate --leaked'))
    .action(async (flags: RotateFlags) =>
      (await import('../../commands/operations/run.js')).runRotate(flags),
    );
}
