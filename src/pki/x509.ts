import { createPrivateKey, type X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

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
