import type { StoreSecret } from '../actions.js';
import { registeredTarget } from '../../registration/configurations.js';
import { hasHeld, type Observation } from '../observation.js';
import { isDeserted, newestOf } from '../replicas/agreement.js';
import type { WebhookAddress } from '../../registration/webhook-address.js';
import type { Intent } from '../trust/intent.js';
import type { Keyring } from '../trust/keyring.js';
import { expectedToken } from '../trust/publication.js';

/** Where the real entries belong. A Secret that was lost, or restored from a backup, does not move them. */
export function targetInForce(
  { configurations, peers }: Observation,
  intent: Intent,
): WebhookAddress | undefined {
  if (intent.standDown) return undefined;
  const registered = registeredTarget(configurations);
  const noteIsStale = isDeserted(peers, intent.target) && !isDeserted(peers, registered);
  return noteIsStale ? registered : (intent.target ?? registered);
}

/** Our own target, if it is the newest replica's and the probe has proved it. */
function provenTarget(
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

export function planTarget(observed: Observation, keyring: Keyring, intent: Intent): StoreSecret | undefined {
  const inForce = targetInForce(observed, intent);
  const target = provenTarget(observed, inForce) ?? inForce;
  if (target === intent.target) return undefined;
  const report = {
    reason: 'TargetProved',
    message: `the API server reaches us at ${target}; our entries go there`,
  };
  return {
    kind: 'store',
    keyring,
    intent: { ...intent, target },
    report: target === inForce ? undefined : report,
  };
}
