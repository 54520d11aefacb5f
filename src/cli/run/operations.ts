import { ourEntries, ownerOf } from '../../bootstrap/configurations.js';
import { KubeGateway } from '../../bootstrap/kube-gateway.js';
import { handBack } from '../../bootstrap/operations/hand-back.js';
import type { Operation } from '../../bootstrap/operations/operation.js';
import { rotate } from '../../bootstrap/operations/rotate.js';
import { takeOver } from '../../bootstrap/operations/take-over.js';
import { originalsIn } from '../../bootstrap/takeover/originals.js';
import { staticFindings } from '../../doctor/static-findings.js';
import { CannotRunError } from '../../formats/errors.js';
import { printable } from '../../formats/terminal.js';
import { pathOf } from '../../formats/webhook-configuration.js';
import { webhookAt } from '../../webhooks/table.js';
import type { HandBackFlags, TakeOverFlags } from '../commands/hand-back.js';
import type { RotateFlags } from '../commands/rotate.js';
import type { ClusterFlags } from '../options.js';
import { openCluster } from './cluster.js';

/** Runs in the namespace of the install that holds the webhooks, where there is one. */
async function operate(flags: ClusterFlags, act: (operation: Operation) => Promise<void>): Promise<void> {
  const { client, namespace: chosen } = openCluster(flags);
  try {
    const { configurations } = await new KubeGateway(client, chosen).readConfigurations();
    const namespace = ownerOf(configurations) ?? chosen;
    if (flags.namespace !== undefined && flags.namespace !== namespace) {
      throw new CannotRunError(
        `the webhooks are held by the ks-admission in namespace ${namespace}, not ${flags.namespace}. Name that one with --namespace.`,
      );
    }
    const say = (line: string): void => console.log(printable(line));
    await act({ client, namespace, gateway: new KubeGateway(client, namespace), say });
  } finally {
    client.close();
  }
}

async function warnOfHandBack({ client, gateway }: Operation): Promise<void> {
  const { configurations } = await gateway.readConfigurations();
  const originals = originalsIn(configurations);
  for (const entry of ourEntries(configurations)) {
    const webhook = webhookAt(pathOf(entry));
    if (!webhook || originals.some((original) => original.webhook === webhook)) continue;
    console.error(
      printable(
        `warning: the ${webhook.type} entry ${entry.name} has no original, so nothing will do its job.`,
      ),
    );
  }
  const entries = originals.map((original) => ({
    ...original,
    type: original.webhook.type,
  }));
  const findings = await staticFindings(client, entries);
  for (const { webhook, cause, summary } of findings) {
    console.error(printable(`warning: the original ${webhook} is broken (${cause}). ${summary}`));
  }
  if (findings.length)
    console.error(
      'warning: once handed back, the broken ones fail their calls. "ks-admission doctor" gives the cures.',
    );
}

export function runRotate(flags: RotateFlags): Promise<void> {
  return operate(flags, (operation) =>
    rotate(operation, { leaked: flags.leaked === true, timeoutMs: flags.timeout * 1000 }),
  );
}

export function runHandBack(flags: HandBackFlags): Promise<void> {
  return operate(flags, async (operation) => {
    await warnOfHandBack(operation);
    await handBack(operation, flags.dryRun === true);
  });
}

export function runTakeOver(flags: TakeOverFlags): Promise<void> {
  return operate(flags, (operation) =>
    takeOver(operation, { dryRun: flags.dryRun === true, timeoutMs: flags.timeout * 1000 }),
  );
}
