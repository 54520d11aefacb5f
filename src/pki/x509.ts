import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

/** A certificate, with its chain if it has one, and its private key. Both are PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Where a server gets its certificate: from files, from the cluster's CA, or from memory. */
export interface CertificateSource {
  /**
   * Passes the first certificate to `use`, and then each new one until the signal aborts. It rejects if it
   * can never supply a certificate, or if `use` rejects the first.
   */
  run(use: (keyPair: KeyPair) => Promise<void>, signal: AbortSignal): Promise<void>;
}

const CERTIFICATE_BLOCK = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** Returns the certificates in a PEM text. It skips blocks that do not parse, as Go's CertPool does. */
export function parseCertificates(pem: string): X509Certificate[] {
  return (pem.match(CERTIFICATE_BLOCK) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

export function parseCaBundle(caBundle: string | undefined): X509Certificate[] {
  return parseCertificates(Buffer.from(caBundle ?? '', 'base64').toString());
}

/** Whether the certificate is within its dates at `from`, and stays so up to `until`. */
export function isCurrent(certificate: X509Certificate, from: Date | number, until = from): boolean {
  return Date.parse(certificate.validFrom) <= +from && +until <= Date.parse(certificate.validTo);
}

/** Checks a host name or IP address as Go does, which ignores the Common Name. */
export function isValidFor(certificate: X509Certificate, host: string): boolean {
  if (isIP(host)) return certificate.checkIP(host) !== undefined;
  return certificate.checkHost(host, { subject: 'never', partialWildcards: false }) !== undefined;
}

export function isSignedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return issuer.subject === certificate.issuer && certificate.verify(issuer.publicKey);
}

/** Whether `keyPem` is the certificate's private key. It is undefined if the text is no unencrypted key. */
export function matchesKey(certificate: X509Certificate, keyPem: string): boolean | undefined {
  try {
    return certificate.checkPrivateKey(createPrivateKey({ key: keyPem, passphrase: '' }));
  } catch {
    return undefined;
  }
}

/** Returns the served certificates that lead to a root, leaf first, and that root. It prefers a current root. */
export function chainTo(
  roots: readonly X509Certificate[],
  served: readonly X509Certificate[],
  now: Date | number,
): X509Certificate[] | undefined {
  const chain: X509Certificate[] = [];
  for (let link = served[0]; link && !chain.includes(link);) {
    const child = link;
    chain.push(child);
    if (roots.some((root) => root.raw.equals(child.raw))) return chain;
    const issuers = roots.filter((root) => isSignedBy(child, root));
    const root = issuers.find((issuer) => isCurrent(issuer, now)) ?? issuers[0];
    if (root) return [...chain, root];
    link = served.find((issuer) => isSignedBy(child, issuer));
  }
  return undefined;
}
