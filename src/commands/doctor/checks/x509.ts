import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';

export function isCurrent(certificate: X509Certificate, now: Date): boolean {
  return new Date(certificate.validFrom) <= now && now <= new Date(certificate.validTo);
}

/** With a fingerprint, because a chart mints each new CA under the old name. */
export function describe(certificate: X509Certificate): string {
  const name = /^CN=(.*)$/m.exec(certificate.subject ?? '')?.[1] ?? '';
  return `"${name}" (SHA-256 ${certificate.fingerprint256.slice(0, 11)})`;
}

export function describeDates(certificate: X509Certificate): string {
  const [from, to] = [certificate.validFrom, certificate.validTo].map((date) => new Date(date).toJSON());
  return `${describe(certificate)} is valid from ${from} to ${to}.`;
}

/** As Go checks it: the Common Name does not count. */
export function isValidFor(certificate: X509Certificate, host: string): boolean {
  if (isIP(host)) return certificate.checkIP(host) !== undefined;
  return certificate.checkHost(host, { subject: 'never', partialWildcards: false }) !== undefined;
}

/** The served certificates that lead to a root, leaf first, and then that root. A current root is preferred. */
export function chainTo(
  roots: readonly X509Certificate[],
  served: readonly X509Certificate[],
  now: Date,
): X509Certificate[] | undefined {
  const chain: X509Certificate[] = [];
  for (let link = served[0]; link && !chain.includes(link);) {
    const child = link;
    const signed = (issuer: X509Certificate): boolean =>
      issuer.subject === child.issuer && child.verify(issuer.publicKey);
    chain.push(child);
    if (roots.some((root) => root.raw.equals(child.raw))) return chain;
    const issuers = roots.filter(signed);
    const root = issuers.find((issuer) => isCurrent(issuer, now)) ?? issuers[0];
    if (root) return [...chain, root];
    link = served.find(signed);
  }
  return undefined;
}
