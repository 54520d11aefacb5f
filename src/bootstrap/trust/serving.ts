import type { Serve } from '../actions.js';
import { ourClientConfigs } from '../../registration/conversions.js';
import type { Observation } from '../observation.js';
import { BACKDATE_MS, certificatesOf, isValid, type Authority, type Keyring } from './keyring.js';
import { isTrusted } from './publication.js';

/** Whether some replica may be answering calls, which would fail if a CA signed before it was trusted. */
export function anyoneServes({ peers }: Observation, keyring: Keyring, now: number): boolean {
  const harmless = certificatesOf(keyring).filter((ca) => ca === keyring.next || !isValid(ca, now));
  return peers.some(({ ca }) => ca !== undefined && !harmless.some(({ id }) => id === ca));
}

function issuerFor(observed: Observation, keyring: Keyring, now: number): Authority | undefined {
  const { serving, peers, settings } = observed;
  // A replica announces itself first, because its Lease keeps a CA from being dropped as it starts to use it.
  if (!serving && !peers.some(({ lease }) => lease.metadata.name === settings.name)) return undefined;
  const hasCertificate = serving !== undefined && isValid(serving, now);
  const nothingAtStake =
    !hasCertificate && !ourClientConfigs(observed).length && !anyoneServes(observed, keyring, now);
  const issuer = keyring.signing ?? (nothingAtStake ? keyring.next : undefined);
  if (!issuer || !isValid(issuer, now)) return undefined;
  const presentOneWorks = hasCertificate && isTrusted(observed, serving.ca);
  return presentOneWorks && !isTrusted(observed, issuer) ? undefined : issuer;
}

/** A new serving certificate, when the signer has changed or the present one is halfway through its life. */
export function planServing(observed: Observation, keyring: Keyring, now: number): Serve | undefined {
  const { serving, settings } = observed;
  const ca = issuerFor(observed, keyring, now);
  if (!ca || (serving?.ca.id === ca.id && isValid(serving, now) && now < serving.renewAt)) return undefined;
  const lifetime = Math.min(settings.lifetimes.certificateMs, ca.certificateMs);
  return {
    kind: 'serve',
    ca,
    notBefore: Math.max(now - BACKDATE_MS, ca.notBefore),
    notAfter: Math.min(now + lifetime, ca.notAfter),
    renewAt: now + lifetime / 2,
  };
}
