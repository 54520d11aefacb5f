import { Command } from 'commander';

export function handBackCommand(): Command {
  return new Command('hand-back');
}

export function takeOverCommand(): Command {
  return new Command('take-over');
}
