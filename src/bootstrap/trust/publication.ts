import { pathOf, WEBHOOK_TYPES } from '../../k8s/webhook-configuration.js';
import { carriesBundle, ourConfiguration, ourEntries } from '../../registration/configurations.js';
import { digest } from '../../registration/digest.js';
import { PROBE_ENTRY } from '../../registration/names.js';
import type { Snapshot } from '../observation.js';
import { PROBE_PATH_PREFIX } from '../probe.js';
import { newestOf } from '../replicas/agreement.js';
import type { WebhookAddress } from '../../registration/webhook-address.js';
import { caBundleOf } from './keyring.js';
import { keyringIn } from './secret.js';

/** Ends the probe's path, so that an answer names the bundle and the target that the API server used. */
export function probeToken(caBundle: string, target: WebhookAddress): string {
  return digest(caBundle) + digest(target);
}

/** The Secret's bundle, if nothing that we registered has another. */
export function publishedBundle({ secret, configurations }: Snapshot): string | undefined {
  const keyring = keyringIn(secret);
  if (!keyring) return undefined;
  const caBundle = caBundleOf(keyring);
  const agrees = WEBHOOK_TYPES.map((type) => ourConfiguration(configurations, type)).every((configuration) =>
    configuration ? carriesBundle(configuration, caBundle) : secret?.intent.standDown,
  );
  return agrees ? caBundle : undefined;
}

/** The answer that a probe should get now. Undefined while none would prove anything. */
export function expectedToken(snapshot: Snapshot): string | undefined {
  const caBundle = publishedBundle(snapshot);
  const newest = newestOf(snapshot.peers);
  if (caBundle === undefined || !newest || snapshot.secret?.intent.standDown) return undefined;
  const token = probeToken(caBundle, newest.target);
  const probe = ourEntries(snapshot.configurations).find(({ name }) => name === PROBE_ENTRY);
  return probe && pathOf(probe) === PROBE_PATH_PREFIX + token ? token : undefined;
}
