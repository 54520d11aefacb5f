import { randomBytes, X509Certificate } from 'node:crypto';
import { digest } from '../../registration/digest.js';
import { createAuthority } from '../../pki/issue.js';
import { BACKDATE_MS, type Authority, type CaCertificate } from './keyring.js';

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
