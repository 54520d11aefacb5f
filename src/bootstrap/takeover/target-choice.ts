import type { StoreSecret } from '../actions.js';
import { registeredTarget } from '../configurations.js';
import { hasHeld, type Observation } from '../observation.js';
import { newestOf } from '../replicas/agreement.js';
import type { Target } from '../target.js';
import type { Intent } from '../trust/intent.js';
import type { Keyring } from '../trust/keyring.js';
import { expectedToken } from '../trust/publication.js';

/** Where the real entries belong. A Secret that has lost its note of that leaves a working target in place. */
export function targetInForce({ configurations, peers }: Observation, intent: Intent): Target | undefined {
  if (intent.standDown) return undefined;
  const registered = registeredTarget(configurations);
  return intent.target ?? peers.find(({ target }) => target === registered)?.target;
}

/** Our own target, if it is the newest replica's and the probe has proved it. */
function provenTarget(observed: Observation, inForce: Target | undefined): Target | undefined {
  const { peers, settings, probeStreak } = observed;
  if (newestOf(peers)?.target !== settings.target || observed.targetIncomplete) return undefined;
  // Calls to a deserted target are failing already, so there is nothing to gain by waiting.
  const deserted = inForce !== undefined && !peers.some(({ target }) => target === inForce);
  return hasHeld(probeStreak, expectedToken(observed), deserted ? 0 : settings.settleMs)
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
