import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { parseCaBundle, parseCertificates } from '../../src/pki/x509.js';
import { makeCertificates } from '../support/certificates.js';

const fingerprints = (certificates: X509Certificate[]) => certificates.map((each) => each.fingerprint256);

t.test('certificates in PEM', async (t) => {
  const { ca, keyPair, caBundle } = await makeCertificates();
  const both = fingerprints([new X509Certificate(keyPair.cert), new X509Certificate(ca.cert)]);
  const broken = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
  const texts = {
    'in order': keyPair.cert + ca.cert,
    'with CRLF': (keyPair.cert + ca.cert).replace(/\r?\n/g, '\r\n'),
    'among keys and comments': `# ours\n${keyPair.cert}${keyPair.key}subject=a\n${ca.cert}`,
    'past a block that does not parse': keyPair.cert + broken + ca.cert,
    'past a block that was cut short': `${keyPair.cert}${ca.cert.slice(0, 200)}\n${ca.cert}`,
  };
  for (const [name, text] of Object.entries(texts))
    t.strictSame(fingerprints(parseCertificates(text)), both, name);

  t.strictSame(fingerprints(parseCaBundle(caBundle)), [both[1]]);
  for (const empty of [undefined, '', 'Cg==', 'not base64']) t.strictSame(parseCaBundle(empty), []);
});
