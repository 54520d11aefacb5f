import type { HandBackFlags, RotateFlags, TakeOverFlags } from '../../cli/commands/operations.js';
import type { ClusterFlags } from '../../cli/options.js';
import { CannotRunError } from '../../output/errors.js';
import { printable } from '../../output/text.js';
import { warnAboutHandBack } from '../doctor/hand-back-warnings.js';
import { openCluster } from '../open-cluster.js';
import { handBack } from './hand-back.js';
import { openOperation, type Operation } from './operation.js';
import { rotate } from './rotate.js';
import { takeOver } from './take-over.js';

/** Runs in the namespace of the install that holds the webhooks, where there is one. */
export async function operate<Flags extends ClusterFlags>(
  flags: Flags,
  act: (operation: Operation, flags: Flags) => Promise<void>,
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
    await act(operation, flags);
  } finally {
    client.close();
  }
}

export const runRotate = (flags: RotateFlags): Promise<void> => operate(flags, rotate);

export const runTakeOver = (flags: TakeOverFlags): Promise<void> => operate(flags, takeOver);

export function runHandBack(flags: HandBackFlags): Promise<void> {
  return operate(flags, async (operation) => {
    await warnAboutHandBack(operation);
    await handBack(operation, flags.dryRun === true);
  });
}
