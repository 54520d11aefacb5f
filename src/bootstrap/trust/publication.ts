import { pathOf, WEBHOOK_TYPES } from '../../k8s/webhook-configuration.js';
import { carriesBundle, ourConfiguration, ourWebhooks } from '../../registration/configurations.js';
import { ourClientConfigs, repointedIn } from '../../registration/conversions.js';
import { digest, PROBE_WEBHOOK } from '../../registration/names.js';
import type { WebhookAddress } from '../../registration/webhook-address.js';
import type { Observation, Snapshot } from '../observation.js';
import { PROBE_PATH_PREFIX } from '../probe.js';
import { newestOf } from '../replicas/peers.js';
import { caBundleOf, type CaCertificate } from './keyring.js';
import { keyringIn } from './secret.js';

/** The end of the probe's path. An answer quotes it, and so names the bundle and address that the API server used. */
export function probeToken(caBundle: string, target: WebhookAddress): string {
  return digest(caBundle) + digest(target);
}

/** The Secret's bundle, if both of our configurations hold it. */
export function publishedBundle({ secret, configurations }: Snapshot): string | undefined {
  const keyring = keyringIn(secret);
  if (!keyring) return undefined;
  const caBundle = caBundleOf(keyring);
  const agrees = WEBHOOK_TYPES.map((type) => ourConfiguration(configurations, type)).every((configuration) =>
    configuration ? carriesBundle(configuration, caBundle) : secret?.intent.standDown,
  );
  return agrees ? caBundle : undefined;
}

/** The Secret's bundle, if every CRD that calls us holds it. */
export function bundleInCrds(snapshot: Snapshot): string | undefined {
  const keyring = keyringIn(snapshot.secret);
  const caBundle = keyring && caBundleOf(keyring);
  return repointedIn(snapshot).every(({ clientConfig }) => clientConfig.caBundle === caBundle)
    ? caBundle
    : undefined;
}

/** Whether every webhook and CRD that calls us trusts this CA. True when there is none. */
export function isTrusted(
  { configurations, crds, crdsUnwritable }: Observation,
  { cert }: CaCertificate,
): boolean {
  const clientConfigs = ourClientConfigs({ configurations, crds: crdsUnwritable ? [] : crds });
  const bundles = new Set(clientConfigs.map(({ caBundle = '' }) => caBundle));
  return [...bundles].every((caBundle) => Buffer.from(caBundle, 'base64').includes(cert));
}

/** The answer that a probe should get now. Undefined while none would prove anything. */
export function expectedToken(snapshot: Snapshot): string | undefined {
  const caBundle = publishedBundle(snapshot);
  const newest = newestOf(snapshot.peers);
  if (caBundle === undefined || !newest || snapshot.secret?.intent.standDown) return undefined;
  const token = probeToken(caBundle, newest.target);
  const probe = ourWebhooks(snapshot.configurations).find(({ name }) => name === PROBE_WEBHOOK);
  return probe && pathOf(probe) === PROBE_PATH_PREFIX + token ? token : undefined;
}
