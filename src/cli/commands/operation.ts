import { Command, Option } from 'commander';
import { parseSeconds, shared } from '../options.js';

/** A command that acts on an install from outside it. */
export function operationCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .addOption(shared.kubeconfig())
    .addOption(shared.context())
    .addOption(shared.namespace());
}

export function timeoutOption(): Option {
  return new Option('--timeout <seconds>', 'how long to wait for the replicas')
    .argParser(parseSeconds)
    .default(180);
}
