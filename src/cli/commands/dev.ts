import { Command } from 'commander';
import type { FamilyName } from '../../webhooks/index.js';
import { DEFAULT_KUBEFED_VERSION, type KubeFedVersion } from '../../webhooks/kubefed/versions.js';
import type { EmailMatch } from '../../webhooks/users/directory.js';
import { collect, examples, shared, type Address, type LogLevel } from '../options.js';

export interface DevFlags {
  readonly filename?: readonly string[];
  readonly certDir: string;
  readonly securePort: number;
  readonly bindAddress: string;
  readonly webhooks: readonly FamilyName[];
  readonly kubefedVersion?: KubeFedVersion;
  readonly emailMatch: EmailMatch;
  readonly logLevel: LogLevel;
  readonly metricsAddr?: Address;
}

export function devCommand(): Command {
  return new Command('dev')
    .description('Serve the webhooks on this machine, with no cluster')
    .option(
      '-f, --filename <path>',
      'file or folder of objects that stand for the cluster; repeatable',
      collect,
    )
    .option('--cert-dir <dir>', 'where the CA and certificate are kept', 'certs')
    .addOption(shared.securePort())
    .addOption(shared.bindAddress().default('127.0.0.1'))
    .addOption(shared.webhooks())
    .addOption(shared.kubefedVersion(DEFAULT_KUBEFED_VERSION))
    .addOption(shared.emailMatch())
    .addOption(shared.logLevel())
    .addOption(shared.metricsAddr())
    .addHelpText('after', examples('ks-admission dev', 'ks-admission dev -f users.yaml --secure-port 9443'))
    .action(async (flags: DevFlags) => (await import('../../commands/dev/run.js')).dev(flags));
}
