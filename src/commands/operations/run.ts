import { handBack } from './hand-back.js';
import { openOperation, type Operation } from './operation.js';
import { rotate } from './rotate.js';
import { takeOver } from './take-over.js';
import { handBackWarnings } from '../doctor/hand-back-warnings.js';
import { CannotRunError } from '../../output/errors.js';
import { printable } from '../../output/terminal.js';
import type { HandBackFlags, TakeOverFlags } from '../../cli/commands/hand-back.js';
import type { RotateFlags } from '../../cli/commands/rotate.js';
import type { ClusterFlags } from '../../cli/options.js';
import { openCluster } from '../open-cluster.js';

/** Runs in the namespace of the install that holds the webhooks, where there is one. */
export async function operate(
  flags: ClusterFlags,
  act: (operation: Operation) => Promise<void>,
): Promise<void> {
  const { client, namespace: chosen } = openCluster(flags);
  try {
    const operation = await openOperation(client, chosen, (line) => console.log(printable(line)));
    const { namespace } = operation;
    if (flags.namespace !== undefined && flags.namespace !== namespace) {
      throw new CannotRunError(
        `the webhooks are held by the ks-admission in namespace ${namespace}, not ${flags.namespace}. Name that one with --namespace.`,
      );
    }
    await act(operation);
  } finally {
    client.close();
  }
}

export function runRotate(flags: RotateFlags): Promise<void> {
  return operate(flags, (operation) =>
    rotate(operation, { leaked: flags.leaked === true, timeoutMs: flags.timeout * 1000 }),
  );
}

export function runHandBack(flags: HandBackFlags): Promise<void> {
  return operate(flags, async (operation) => {
    for (const warning of await handBackWarnings(operation)) console.error(printable(`warning: ${warning}`));
    await handBack(operation, flags.dryRun === true);
  });
}

export function runTakeOver(flags: TakeOverFlags): Promise<void> {
  return operate(flags, (operation) =>
    takeOver(operation, { dryRun: flags.dryRun === true, timeoutMs: flags.timeout * 1000 }),
  );
}
