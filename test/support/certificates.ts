import { createAuthority, issueCertificate } from '../../src/pki/issue.js';

const DAY_MS = 86_400_000;

export const validNow = () => ({
  notBefore: new Date(Date.now() - DAY_MS),
  notAfter: new Date(Date.now() + DAY_MS),
});

/** A CA, and a certificate that it signed for these hosts. */
export async function makeCertificates(hosts = ['localhost', '127.0.0.1'], caName = 'test-ca') {
  const ca = await createAuthority({ commonName: caName, ...validNow() });
  const keyPair = await issueCertificate(ca, { commonName: 'test', hosts, ...validNow() });
  return { ca, keyPair, caBundle: Buffer.from(ca.cert).toString('base64') };
}
