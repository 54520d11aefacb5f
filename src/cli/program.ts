import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { conformanceCommand } from './commands/conformance.js';
import { devCommand } from './commands/dev.js';
import { doctorCommand } from './commands/doctor.js';
import { handBackCommand, takeOverCommand } from './commands/hand-back.js';
import { reviewCommand } from './commands/review.js';
import { rotateCommand } from './commands/rotate.js';
import { serveCommand } from './commands/serve.js';
import { examples } from './options.js';

/** Files in commands/ only declare flags. Each loads its twin in run/ when called, so `--help` stays quick. */
export function createProgram(): Command {
  const program = new Command('ks-admission')
    .description('Admission webhook server for KubeSphere 3.x and KubeFed')
    .version(manifest.version)
    .showHelpAfterError('Add --help for the usage.')
    .exitOverride();
  const commands = [
    devCommand(),
    serveCommand(),
    rotateCommand(),
    handBackCommand(),
    takeOverCommand(),
    doctorCommand(),
    reviewCommand(),
    conformanceCommand(),
  ];
  for (const command of commands) program.addCommand(command.copyInheritedSettings(program));
  return program.addHelpText('after', examples('ks-admission doctor', 'ks-admission review -f manifests/'));
}
