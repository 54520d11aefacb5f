import type { StoreSecret } from '../actions.js';
import { registeredAddress } from '../../registration/configurations.js';
import { hasHeld, type Observation } from '../observation.js';
import { isDeserted, newestOf } from '../replicas/agreement.js';
import type { WebhookAddress } from '../../registration/webhook-address.js';
import type { Intent } from '../trust/intent.js';
import type { Keyring } from '../trust/keyring.js';
import { expectedToken } from '../trust/publication.js';

/** The address that our webhooks should call. A Secret that was lost, or restored from a backup, does not move them. */
export function addressInForce(
  { configurations, peers }: Observation,
  intent: Intent,
): WebhookAddress | undefined {
  if (intent.standDown) return undefined;
  const registered = registeredAddress(configurations);
  const secretIsStale = isDeserted(peers, intent.target) && !isDeserted(peers, registered);
  return secretIsStale ? registered : (intent.target ?? registered);
}

/** This replica's address, if it is the newest replica's and the probe has proved it. */
function provenAddress(
  observed: Observation,
  inForce: WebhookAddress | undefined,
): WebhookAddress | undefined {
  const { peers, settings, probeStreak, targetState } = observed;
  if (newestOf(peers)?.target !== settings.target) return undefined;
  // With every call failing, there is nothing to gain by waiting for the settle time or for more pods.
  const urgent = inForce !== undefined && isDeserted(peers, inForce);
  if (urgent ? targetState === 'unready' : targetState !== 'complete') return undefined;
  return hasHeld(probeStreak, expectedToken(observed), urgent ? 0 : settings.settleMs)
    ? settings.target
    : undefined;
}

/** Records in the Secret the address that the webhooks should call. */
export function planAddress(
  observed: Observation,
  keyring: Keyring,
  intent: Intent,
): StoreSecret | undefined {
  const inForce = addressInForce(observed, intent);
  const target = provenAddress(observed, inForce) ?? inForce;
  if (target === intent.target) return undefined;
  const report = {
    reason: 'TargetProved',
    message: `the API server reaches us at ${target}; our webhooks go there`,
  };
  return {
    kind: 'store',
    keyring,
    intent: { ...intent, target },
    report: target === inForce ? undefined : report,
  };
}
