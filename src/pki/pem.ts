import { X509Certificate } from 'node:crypto';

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
