import { setTimeout as sleep } from 'node:timers/promises';
import { classifyCallError } from '../../diagnosis/classify.js';
import { CannotRunError, messageOf } from '../../formats/errors.js';
import { hasStatus } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { takeSnapshot, type Gateway } from '../gateway.js';
import type { Snapshot } from '../observation.js';
import { sendProbe } from '../probe.js';
import { wasRenewedLately, type Peer } from '../replicas/announcement.js';
import type { Intent } from '../trust/intent.js';
import type { StoredSecret } from '../trust/secret.js';

const POLL_MS = 200;

/** What `rotate`, `hand-back` and `take-over` work with. */
export interface Operation {
  readonly client: KubeClient;
  readonly gateway: Gateway;
  readonly namespace: string;
  readonly say: (line: string) => void;
}

export function runningReplicas({ client }: Operation, { peers }: Snapshot): Peer[] {
  return peers.filter((peer) => wasRenewedLately(peer, client.now()));
}

/** Gives the Secret as it was just before the change. */
export async function changeIntent(
  { gateway }: Operation,
  change: (intent: Intent) => Intent,
): Promise<StoredSecret | undefined> {
  for (;;) {
    const secret = await gateway.readSecret();
    if ((await gateway.writeSecret(secret, change(secret?.intent ?? { standDown: false }))) !== 'lost')
      return secret;
  }
}

async function likelyHoldUp({ client, namespace }: Operation): Promise<string> {
  const probe = await sendProbe(client, namespace);
  if (probe.outcome !== 'failed' || probe.error.includes('cannot patch resource'))
    return "The replicas' logs say why.";
  return `The probe fails: ${probe.error}\n${classifyCallError(probe.error)?.explanation ?? ''}`.trim();
}

/** Watches the replicas do the work, until `isDone`. It outlasts an API server that is away for a while. */
export async function followReplicas(
  operation: Operation,
  timeoutMs: number,
  isDone: (snapshot: Snapshot) => boolean,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  let failure: string | undefined;
  while (performance.now() < deadline) {
    try {
      if (isDone(await takeSnapshot(operation.gateway))) return;
      failure = undefined;
    } catch (error) {
      if (error instanceof CannotRunError || hasStatus(error, 401)) throw error;
      failure = messageOf(error);
    }
    await sleep(POLL_MS);
  }
  throw new CannotRunError(
    `not done after ${timeoutMs / 1000} s. The request stands, and the replicas go on with it. ` +
      (failure ?? (await likelyHoldUp(operation))),
  );
}
