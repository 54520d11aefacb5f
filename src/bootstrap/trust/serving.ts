import { ourClientConfigs } from '../../registration/conversions.js';
import type { Serve } from '../actions.js';
import type { PlanInput } from '../observation.js';
import { BACKDATE_MS, certificatesOf, isValid, type Authority } from './keyring.js';
import { isTrusted } from './publication.js';

/** Whether some replica may be answering calls, which would fail if a CA signed before it was trusted. */
export function anyoneServes({ peers, keyring, now }: PlanInput): boolean {
  const harmless = certificatesOf(keyring).filter((ca) => ca === keyring.next || !isValid(ca, now));
  return peers.some(({ ca }) => ca !== undefined && !harmless.some(({ id }) => id === ca));
}

function issuerFor(observed: PlanInput): Authority | undefined {
  const { serving, peers, settings, keyring, now } = observed;
  // A replica announces itself first, because its Lease keeps a CA from being dropped as it starts to use it.
  if (!serving && !peers.some(({ lease }) => lease.metadata.name === settings.name)) return undefined;
  const hasCertificate = serving !== undefined && isValid(serving, now);
  const nothingAtStake = !hasCertificate && !ourClientConfigs(observed).length && !anyoneServes(observed);
  const issuer = keyring.signing ?? (nothingAtStake ? keyring.next : undefined);
  if (!issuer || !isValid(issuer, now)) return undefined;
  const presentOneWorks = hasCertificate && isTrusted(observed, serving.ca);
  return presentOneWorks && !isTrusted(observed, issuer) ? undefined : issuer;
}

/** A new serving certificate, when the signer has changed or the present one is halfway through its life. */
export function planServing(observed: PlanInput): Serve | undefined {
  const { serving, settings, now } = observed;
  const ca = issuerFor(observed);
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
