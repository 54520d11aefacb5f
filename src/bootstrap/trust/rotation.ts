import type { StoreSecret } from '../actions.js';
import { hasHeld, type Observation } from '../observation.js';
import type { Intent } from './intent.js';
import { lifeUsed, type Authority, type Keyring } from './keyring.js';
import { expectedToken, publishedBundle } from './publication.js';
import { anyoneServes } from './serving.js';

const ROTATE_AT_LIFE = 2 / 3;
/** From here on, a blocked probe or a CRD that cannot be written no longer holds the rotation up. */
const URGENT_AT_LIFE = 11 / 12;
/** On top of a certificate's lifetime, for API servers whose clocks disagree. */
const RETIREMENT_MARGIN = 1.1;

function planStart(keyring: Keyring, intent: Intent, now: number): StoreSecret | undefined {
  const { signing, next } = keyring;
  const request = signing && intent.rotate;
  const start = (changed: Keyring, why: string): StoreSecret => ({
    kind: 'store',
    keyring: changed,
    mint: true,
    intent: request ? { ...intent, rotate: undefined } : intent,
    report: { reason: 'RotationStarted', message: `publishing a new CA, ${why}` },
  });

  if (request === 'leaked') {
    // Whoever read the signing key could read those before it, and the one that is waiting.
    const retiring = keyring.retiring.map((ca) => ({ ...ca, retireAt: 0 }));
    return start({ signing, retiring, leaked: true }, 'since the key has leaked');
  }
  if (next && lifeUsed(next, now) < ROTATE_AT_LIFE) {
    return request ? { kind: 'store', keyring, intent: { ...intent, rotate: undefined } } : undefined;
  }
  if (request) return start(keyring, 'on request');
  if (next && !signing) {
    // With nothing published, replicas sign with `next`, so it cannot simply be dropped.
    return start(
      { ...keyring, retiring: [...keyring.retiring, retired(next, now)] },
      'since the waiting one is too old',
    );
  }
  if (next || !signing || lifeUsed(signing, now) >= ROTATE_AT_LIFE)
    return start(keyring, 'since the last one is near or past its end');
  return undefined;
}

function retired(
  { id, cert, notBefore, notAfter, certificateMs }: Authority,
  now: number,
): Keyring['retiring'][number] {
  return {
    id,
    cert,
    notBefore,
    notAfter,
    retireAt: Math.min(now + certificateMs * RETIREMENT_MARGIN, notAfter),
  };
}

/** A new CA signs only after every webhook and CRD that calls us has trusted it for the settle time. */
function nextMaySign(observed: Observation, keyring: Keyring, intent: Intent, now: number): boolean {
  const caBundle = publishedBundle(observed);
  if (caBundle === undefined) return false;
  const used = keyring.signing ? lifeUsed(keyring.signing, now) : 1;
  const isUrgent = used >= URGENT_AT_LIFE;
  // With no working certificate anywhere, every call is failing already and no probe could be answered.
  const allCallsFail = used >= 1 && !anyoneServes(observed, keyring, now);
  const settleMs = allCallsFail ? 0 : observed.settings.settleMs;

  const crdsAreReady =
    hasHeld(observed.crdStreak, caBundle, settleMs) || (isUrgent && observed.crdsUnwritable);
  if (!crdsAreReady || !hasHeld(observed.publishedStreak, caBundle, settleMs)) return false;
  return isUrgent || intent.standDown || hasHeld(observed.probeStreak, expectedToken(observed), settleMs);
}

function planPromotion(
  observed: Observation,
  keyring: Keyring,
  intent: Intent,
  now: number,
): StoreSecret | undefined {
  const { signing, next } = keyring;
  if (!next || !nextMaySign(observed, keyring, intent, now)) return undefined;
  const old = signing ? [{ ...retired(signing, now), ...(keyring.leaked && { retireAt: 0 }) }] : [];
  return {
    kind: 'store',
    keyring: { signing: next, retiring: [...keyring.retiring, ...old], leaked: false },
    intent,
    report: { reason: 'CaSigning', message: `CA ${next.id} is published, and now signs` },
  };
}

function planRetirement(
  { peers }: Observation,
  keyring: Keyring,
  intent: Intent,
  now: number,
): StoreSecret | undefined {
  // Any other replica may have read an older Secret, and be about to serve any of the older CAs.
  const allMoved = keyring.signing !== undefined && peers.every(({ ca }) => ca === keyring.signing?.id);
  const due = keyring.retiring.filter(({ retireAt }) => retireAt <= now);
  if (!allMoved || !due.length) return undefined;
  return {
    kind: 'store',
    keyring: { ...keyring, retiring: keyring.retiring.filter((ca) => !due.includes(ca)) },
    intent,
    report: { reason: 'CaRetired', message: `CA ${due.map(({ id }) => id).join(', ')} leaves the bundle` },
  };
}

/** The next change of the keyring, if one is due. */
export function planRotation(
  observed: Observation,
  keyring: Keyring,
  intent: Intent,
  now: number,
): StoreSecret | undefined {
  return (
    planStart(keyring, intent, now) ??
    planPromotion(observed, keyring, intent, now) ??
    planRetirement(observed, keyring, intent, now)
  );
}
