import type { Command } from 'commander';
import { clusterCommand, examples, shared, type ClusterFlags } from '../options.js';

export interface HandBackFlags extends ClusterFlags {
  readonly dryRun?: boolean;
}

export interface TakeOverFlags extends HandBackFlags {
  readonly timeout: number;
}

const DRY_RUN = ['--dry-run', 'say what would change, and change nothing'] as const;

export function handBackCommand(): Command {
  return clusterCommand('hand-back', 'Give the webhooks back to the original servers')
    .option(...DRY_RUN)
    .addHelpText('after', examples('ks-admission hand-back --dry-run', 'ks-admission hand-back'))
    .action(async (flags: HandBackFlags) =>
      (await import('../../commands/operations/run.js')).runHandBack(flags),
    );
}

export function takeOverCommand(): Command {
  return clusterCommand('take-over', 'Take the webhooks again, after a hand-back')
    .option(...DRY_RUN)
    .addOption(shared.timeout())
    .addHelpText('after', examples('ks-admission take-over --dry-run', 'ks-admission take-over'))
    .action(async (flags: TakeOverFlags) =>
      (await import('../../commands/operations/run.js')).runTakeOver(flags),
    );
}
