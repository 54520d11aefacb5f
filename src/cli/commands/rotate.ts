import { Command } from 'commander';

export function rotateCommand(): Command {
  return new Command('rotate');
}
