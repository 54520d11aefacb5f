import type { Command } from 'commander';
import { clusterCommand, examples, shared, type ClusterFlags } from '../options.js';

export interface UninstallFlags extends ClusterFlags {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly timeout: number;
}

export function uninstallCommand(): Command {
  return clusterCommand('uninstall', 'Hand the webhooks back, then remove ks-admission')
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'show the plan, and change nothing')
    .addOption(shared.timeout())
    .addHelpText('after', examples('ks-admission uninstall', 'ks-admission uninstall --yes'))
    .action(async (flags: UninstallFlags) =>
      (await import('../../commands/install/uninstall.js')).runUninstall(flags),
    );
}
