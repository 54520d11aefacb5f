import { setTimeout as sleep } from 'node:timers/promises';
import { classifyCallError } from '../../registration/call-errors/classify.js';
import { CannotRunError, messageOf } from '../../output/errors.js';
import { hasStatus } from '../../kube-client/api-error.js';
import type { KubeClient } from '../../kube-client/client.js';
import { takeSnapshot, type Gateway } from '../../bootstrap/gateway.js';
import type { Snapshot } from '../../bootstrap/observation.js';
import { sendProbe } from '../../bootstrap/probe.js';
import { wasRenewedLately, type Peer } from '../../bootstrap/replicas/announcement.js';
import type { Intent } from '../../bootstrap/trust/intent.js';
import type { StoredSecret } from '../../bootstrap/trust/secret.js';

const POLL_MS = 200;
// Time for a lone replica to be restarted.
const RESTART_MS = 10_000;

/** What `rotate`, `hand-back` and `take-over` work with. */
export interface Operation {
  readonly client: KubeClient;
  readonly gateway: Gateway;
  readonly namespace: string;
  readonly say: (line: string) => void;
}

export function runningReplicas({ client }: Operation, { peers }: Snapshot): Peer[] {
  return peers.filter((peer) => !peer.leaving && wasRenewedLately(peer, client.now()));
}

export function requireReplica(operation: Operation, snapshot: Snapshot, purpose: string): void {
  if (runningReplicas(operation, snapshot).length) return;
  throw new CannotRunError(
    `no replica is running in namespace ${operation.namespace}, and it takes one to ${purpose}. ` +
      'Start ks-admission, or name its namespace with --namespace.',
  );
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
  let lastRunning = performance.now();
  while (performance.now() < deadline) {
    try {
      const snapshot = await takeSnapshot(operation.gateway);
      const running = runningReplicas(operation, snapshot).length > 0;
      if (running && isDone(snapshot)) return;
      // After an outage of the API server, the replicas need a moment to renew their Leases.
      if (running || failure !== undefined) lastRunning = performance.now();
      failure = undefined;
      if (performance.now() - lastRunning > RESTART_MS) {
        throw new CannotRunError(
          'no replica is running. The request stands, and the next one to start goes on with it.',
        );
      }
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
