import { randomBytes, X509Certificate } from 'node:crypto';
import { createAuthority } from '../../pki/issue.js';
import { digest } from '../../registration/names.js';

/** Certificates start this long before they are made, for API servers whose clocks are behind. */
export const BACKDATE_MS = 86_400_000;

export interface Validity {
  readonly notBefore: number;
  readonly notAfter: number;
}

export interface CaCertificate extends Validity {
  readonly id: string;
  readonly cert: string;
}

export interface Authority extends CaCertificate {
  readonly key: string;
  /** The longest life of a certificate that it signs, whatever a replica's own flags say. */
  readonly certificateMs: number;
}

export interface RetiringCa extends CaCertificate {
  /** When the last certificate that it signed has expired. */
  readonly retireAt: number;
}

/** A retiring CA no longer signs, so its key is dropped. */
export function retiringAt(retireAt: number, { id, cert, notBefore, notAfter }: CaCertificate): RetiringCa {
  return { id, cert, notBefore, notAfter, retireAt };
}

/** Every CA that belongs in the bundle, and what each may do. */
export interface Keyring {
  /** Absent at the first start and after a loss, until `next` is published. */
  readonly signing?: Authority;
  /** In the bundle, but not yet known to be trusted by every API server. */
  readonly next?: Authority;
  readonly retiring: readonly RetiringCa[];
  /** The signing key has leaked, so its CA leaves the bundle as soon as no replica uses it. */
  readonly leaked: boolean;
}

export const EMPTY_KEYRING: Keyring = { retiring: [], leaked: false };

export function stageOf({ next, retiring }: Keyring): 'publishing' | 'retiring' | 'stable' {
  if (next) return 'publishing';
  return retiring.length ? 'retiring' : 'stable';
}

/** Oldest first, so that a promotion leaves the bundle as it is. */
export function certificatesOf({ retiring, signing, next }: Keyring): CaCertificate[] {
  return [...retiring, signing, next].filter((ca) => ca !== undefined);
}

export function caBundleOf(keyring: Keyring): string {
  const pems = certificatesOf(keyring).map(({ cert }) => cert);
  return Buffer.from(pems.join('')).toString('base64');
}

export function isValid({ notBefore, notAfter }: Validity, now: number): boolean {
  return notBefore <= now && now < notAfter;
}

/** How much of its life a CA has used. Outside its validity, all of it. */
export function lifeUsed(ca: Validity, now: number): number {
  const madeAt = ca.notBefore + BACKDATE_MS;
  return isValid(ca, now) ? (now - madeAt) / (ca.notAfter - madeAt) : 1;
}

export interface Lifetimes {
  readonly caMs: number;
  readonly certificateMs: number;
}

export function describeCa(certificate: X509Certificate): CaCertificate {
  return {
    id: digest(certificate.raw),
    cert: certificate.toString(),
    notBefore: Date.parse(certificate.validFrom),
    notAfter: Date.parse(certificate.validTo),
  };
}

export async function mintAuthority({ caMs, certificateMs }: Lifetimes, now: number): Promise<Authority> {
  const { cert, key } = await createAuthority({
    // Each CA has its own name, so that an x509 error says which one it means.
    commonName: `ks-admission-ca-${randomBytes(4).toString('hex')}`,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + caMs),
  });
  return { ...describeCa(new X509Certificate(cert)), key, certificateMs };
}
